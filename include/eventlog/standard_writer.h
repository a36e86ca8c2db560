// Writes the standard events of a recording, which other tools read. GHC's events can describe only
// one process, so apart from stacks and markers they tell of the first Haskell process alone.
#pragma once

#include "eventlog/contents.h"
#include "eventlog/heap_profile.h"
#include "eventlog/stack_messages.h"

typedef struct {
    WireFormat wire;
    bool omits_own_records;
    bool is_guest; // in a program's own log, which already describes the program and its threads
    bool omits_stacks;
    bool is_temporary; // only ghc-spy will read it, so it gets no timeline or heap profile
    HeapBreakdown heap_breakdown;
} RecordingStyle;

typedef struct StandardWriter StandardWriter;

StandardWriter *standard_writer_create(EventWriter *events, const ProfileInfo *info,
                                       RecordingStyle style);
void standard_writer_destroy(StandardWriter *writer);

void standard_writer_process(StandardWriter *writer, const SampledProcess *process);
// Its thread's label, and its place in the timeline.
void standard_writer_sample(StandardWriter *writer, const Sample *sample);
// One stack message.
void standard_writer_stack(StandardWriter *writer, const Sample *sample, const ShownStack *shown);
// As many stack messages as the sample's weight is worth, by the mean weight so far.
void standard_writer_weighted_stack(StandardWriter *writer, const Sample *sample);
void standard_writer_label(StandardWriter *writer, uint64_t thread, Text label);
// Emits the payload that was appended as an event at the marker's time, on its capability.
void standard_writer_at_marker(StandardWriter *writer, const Marker *marker, uint16_t type);
void standard_writer_pause(StandardWriter *writer, const GcPause *pause);
void standard_writer_figures(StandardWriter *writer, const RuntimeFigures *figures);
void standard_writer_metrics(StandardWriter *writer, const MetricSet *set);

// Writes out what it has held back of the time well before `now`; or all of that.
void standard_writer_advance(StandardWriter *writer, uint64_t now);
void standard_writer_finish(StandardWriter *writer, uint64_t end);
