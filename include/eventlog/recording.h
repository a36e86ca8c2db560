// A profile read from an eventlog: ours, ghc-stack-profiler's, or that of +RTS -p -l. Opening it
// reads everything but the samples, which are replayed from the file on demand.
#pragma once

#include "eventlog/event_reader.h"
#include "profile/sample.h"

#define MAX_MARKERS 1000000

typedef struct Decoder Decoder;

typedef struct {
    EventReader *events;
    Decoder *decoder; // of the kind of samples that the log holds; NULL if it holds none
    ProfileInfo info;
    uint64_t duration;
    Losses lost;
    uint64_t sample_counts[MAX_EVENTS];
    GHashTable *files;             // CodeFile by id
    GHashTable *locations;         // Location by id
    GHashTable *processes;         // SampledProcess by id
    GHashTable *sampled_processes; // the set of those ids that have samples
    GHashTable *labels; // Text by Haskell thread, for samples of `main_process` that lack one
    SampledProcess main_process; // as the standard events describe it
    GArray *markers;             // by time
    GArray *figures;             // of RuntimeFigures
    GArray *metrics;             // of MetricSet
} Recording;

// Gives a notice if the log is cut short or damaged.
Recording *recording_open(const char *path, GError **error);
// The same, taking over `events`. Passes on a NULL.
Recording *recording_read(EventReader *events, GError **error);
void recording_destroy(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_destroy)

// Passes each sample of one event to the sink, in the order of the file.
void recording_replay(Recording *recording, uint32_t event, const Sink *sink);
// Adds the markers and thread labels of the program's own log, aligned by the wall clock.
bool recording_adopt(Recording *recording, const Recording *program, GError **error);
// What to add to a time of `from` to get that of `to`. Fails unless the two overlap.
bool recording_clock_shift(const Recording *from, const Recording *to, int64_t *out,
                           GError **error);
// How many processes have samples.
size_t recording_process_count(const Recording *recording);

static inline uint64_t time_shifted(uint64_t time, int64_t shift) {
    return (uint64_t)MAX((int64_t)(time + (uint64_t)shift), 0);
}
