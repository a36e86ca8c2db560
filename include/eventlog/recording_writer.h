// Encodes a recording: our own records, and beside each sample a standard stack message.
#pragma once

#include "eventlog/stack_messages.h"

typedef struct RecordingWriter RecordingWriter;

typedef struct {
    WireFormat wire;
    bool omits_own_records;
    bool is_guest; // in a program's own log, which already describes the program and its threads
} RecordingStyle;

// Appends to `events`, whose log has begun.
RecordingWriter *recording_writer_create(EventWriter *events, const ProfileInfo *info,
                                         RecordingStyle style);
void recording_writer_destroy(RecordingWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingWriter, recording_writer_destroy)

Sink recording_writer_sink(RecordingWriter *writer);
// With the standard stack as given, or none, where the sink would fold the sample itself.
void recording_writer_add(RecordingWriter *writer, const Sample *sample, const ShownStack *shown);
// Notes how long the recording has run, and how many samples it has lost in all.
void recording_writer_progress(RecordingWriter *writer, uint64_t time, const Losses *lost);
void recording_writer_label(RecordingWriter *writer, uint64_t thread, Text label);
