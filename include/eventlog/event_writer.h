// Encodes events into a buffer, in blocks.
#pragma once

#include "eventlog/events.h"
#include "profile/sample.h"

#include <stdio.h>

typedef struct {
    GByteArray *output;
    GByteArray *payload; // of the next event
    size_t block_start;  // SIZE_MAX outside a block
    uint64_t latest_time;
    uint16_t block_capability;
} EventWriter;

void event_writer_init(EventWriter *writer);
void event_writer_clear(EventWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EventWriter, event_writer_clear)

// The header, and the events that tell readers when the log began and what it is of.
void event_writer_begin_log(EventWriter *writer, const ProfileInfo *info);
// The first capability is announced with the log.
void event_writer_add_capability(EventWriter *writer, uint16_t capability);
// Writes the payload that was appended, and empties it.
void event_writer_emit_on(EventWriter *writer, uint16_t capability, uint16_t type, uint64_t time);
// The same, on no capability.
void event_writer_emit(EventWriter *writer, uint16_t type, uint64_t time);
void event_writer_emit_text(EventWriter *writer, uint16_t type, uint64_t time, const char *text);
// Afterwards `output` is whole blocks, which the caller may send and remove.
void event_writer_end_block(EventWriter *writer);
void event_writer_end_log(EventWriter *writer);
// Moves the output to a stream, if much has gathered or it `is_last`.
void event_writer_drain(EventWriter *writer, FILE *out, bool is_last);
