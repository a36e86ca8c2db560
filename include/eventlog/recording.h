// A profile read from an eventlog: ours, ghc-stack-profiler's, or that of +RTS -p -l. Opening it
// reads everything but the samples, which are replayed from the file on demand.
#pragma once

#include "eventlog/replay.h"

// `path` may also be a directory of logs, or a file that holds several, which are then joined.
Recording *recording_open(const char *path, GError **error);

// Adds the markers, thread labels and pauses of the program's own log, aligned by the wall clock.
// What lies past the recording's end is left out, since no sample can explain it, and a file that
// held it would last that much longer.
bool recording_adopt(Recording *recording, const char *path, GError **error);
// What to add to a time of `from` to get that of `to`. Fails unless the two overlap.
bool recording_clock_shift(const Recording *from, const Recording *to, int64_t *out,
                           GError **error);
// How many processes have samples.
size_t recording_process_count(const Recording *recording);
// If these metrics say that the probe of that event, or of "markers", was off from their time on:
// for how long. Else 0.
uint64_t recording_gap_length(const MetricSet *set, const char *probe);
// Of GcPause, by start: those of the program's own log if it was given, else those of the event gc.
// The first call may replay samples, so it must not come from within a replay.
const GArray *recording_pauses(Recording *recording);
