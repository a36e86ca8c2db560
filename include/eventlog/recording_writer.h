// Encodes a recording: our own records, and beside them the standard events that other tools read.
#pragma once

#include "eventlog/standard_writer.h"

typedef struct RecordingWriter RecordingWriter;

// Appends to `events`, whose log has begun.
RecordingWriter *recording_writer_create(EventWriter *events, const ProfileInfo *info,
                                         RecordingStyle style);
void recording_writer_destroy(RecordingWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingWriter, recording_writer_destroy)

Sink recording_writer_sink(RecordingWriter *writer);
// For a caller that makes the standard stacks itself: a sample without one, and such a stack.
void recording_writer_add(RecordingWriter *writer, const Sample *sample);
void recording_writer_stack(RecordingWriter *writer, const Sample *sample, const ShownStack *shown);
// One that the program's own log told of.
void recording_writer_pause(RecordingWriter *writer, const GcPause *pause);
// Likewise.
void recording_writer_label(RecordingWriter *writer, uint64_t thread, Text label);
// Notes how long the recording has run, and how many samples it has lost in all.
void recording_writer_progress(RecordingWriter *writer, uint64_t time, const Losses *lost);
// The same for the last time. It ends the log too.
void recording_writer_finish(RecordingWriter *writer, uint64_t time, const Losses *lost);
