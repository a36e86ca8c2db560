// Encodes events into a buffer, in blocks that belong to no capability.
#pragma once

#include "eventlog/events.h"
#include "profile/sample.h"

typedef struct {
    GByteArray *output;
    GByteArray *payload; // of the next event
    size_t block_start;  // SIZE_MAX outside a block
    uint64_t latest_time;
} EventWriter;

void event_writer_init(EventWriter *writer);
void event_writer_clear(EventWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EventWriter, event_writer_clear)

// The header, and the events that tell readers when the log began and what it is of.
void event_writer_begin_log(EventWriter *writer, const ProfileInfo *info);
// Writes the payload that was appended, and empties it.
void event_writer_emit(EventWriter *writer, uint16_t type, uint64_t time);
void event_writer_emit_text(EventWriter *writer, uint16_t type, uint64_t time, const char *text);
// Afterwards `output` is whole blocks, which the caller may send and remove.
void event_writer_end_block(EventWriter *writer);
void event_writer_end_log(EventWriter *writer);
// Ends the block and moves all output to `fd`. On failure errno says why.
bool event_writer_flush(EventWriter *writer, int fd);
