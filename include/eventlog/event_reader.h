// Reads any GHC eventlog, one event at a time, in constant memory.
#pragma once

#include "eventlog/events.h"
#include "eventlog/log_input.h"

typedef struct EventReader EventReader;

// "-" is standard input. If the file holds several logs, as `cat` leaves them, it reads the first.
EventReader *event_reader_open(const char *path, GError **error);
// Takes over `fd`, a regular file.
EventReader *event_reader_adopt(int fd, const char *name, GError **error);
void event_reader_destroy(EventReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventReader, event_reader_destroy)

size_t event_reader_log_count(const EventReader *reader);
// A reader of its own for one of the file's logs.
EventReader *event_reader_open_log(const EventReader *reader, size_t index, GError **error);

// False at the end. Block markers are not returned. The payload lasts until the next call.
bool event_reader_next(EventReader *reader, LogEvent *out);
void event_reader_rewind(EventReader *reader);

const char *event_reader_name(const EventReader *reader);
// What the header says of an event type, or NULL if it is not declared.
const char *event_reader_description(const EventReader *reader, uint16_t type);
// After the last event: NULL if the log ended properly, else what is wrong with it.
const char *event_reader_damage(const EventReader *reader);
// Copies the header and the whole events that a pass has found. On failure errno says why.
bool event_reader_copy(const EventReader *reader, int fd);
