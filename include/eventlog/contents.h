// What an eventlog holds apart from its samples. The decoders fill it in.
#pragma once

#include "eventlog/event_reader.h"
#include "profile/checks.h"
#include "profile/marker_log.h"

#define UNKNOWN_GENERATION UINT32_MAX

typedef struct SampleDecoder SampleDecoder;

// A time for which a collection stopped all of a process's Haskell threads.
typedef struct {
    uint64_t start;
    uint64_t end;
    const SampledProcess *process; // NULL if it is not known
    uint32_t generation;
    uint64_t waiting;        // how much of its beginning went on waiting for a thread to stop
    uint64_t awaited_thread; // that thread, or 0
} GcPause;

typedef struct {
    uint64_t time;
    Losses lost; // from the start until then
} LossesSoFar;

// The stretch of a joined recording that came from one file.
typedef struct {
    uint64_t start;
    uint64_t end;
} RecordingPart;

typedef struct {
    EventReader *events;
    SampleDecoder *decoder; // of the kind of samples that the log holds; NULL if it holds none
    ProfileInfo info;
    uint64_t duration;
    Losses lost;
    Checks checks;
    uint64_t sample_counts[MAX_EVENTS];
    GHashTable *files;             // CodeFile by id
    GHashTable *locations;         // Location by id
    GHashTable *processes;         // SampledProcess by id
    GHashTable *sampled_processes; // the set of those ids that have samples
    GHashTable *labels; // Text by Haskell thread, for samples of `main_process` that lack one
    SampledProcess main_process; // as the standard events describe it
    MarkerLog *markers;
    Marker next_marker; // what one of our records has said of the standard event that follows it
    GArray *figures;    // of RuntimeFigures
    GArray *metrics;    // of MetricSet
    GArray *pauses;     // by start; those that a program's own log told of
    GArray *sampled_pauses; // those of the event gc, once recording_pauses has read them
    GArray *loss_history;   // of LossesSoFar, one for each change
    GArray *parts;          // of RecordingPart; empty unless it was joined
    char *damage; // such as "is cut short at byte 99970"; NULL if the log, or each part, is whole
    bool has_own_censuses;  // those of its event heap are the program's, and say nothing of holders
    bool sees_only_haskell; // ghc-stack-profiler's samples tell nothing of collections or C code
    // What analysis/spans has made of it, the first time that it was asked; or NULL.
    void *span_index;
    GDestroyNotify span_index_destroy;
} Recording;

// Takes over `events`.
void contents_init(Recording *recording, EventReader *events);
// All but the decoder.
void contents_clear(Recording *recording);

// For logs of other profilers, which have names but no addresses. Takes over the frame.
const Location *contents_add_named_location(Recording *recording, Frame frame);
// "File.hs:3:1-20" or "File.hs:(5,1)-(7,9)".
void frame_set_ghc_position(Frame *frame, const char *position);

// A program collects once more as it exits, when little is live, and it is chance whether its
// figures were read after that. This gives such readings the live data of the one before.
void contents_hide_exit_collections(Recording *recording);

// Sorts them, and makes one of those that follow each other in a process without a gap.
void pauses_merge(GArray *pauses);

static inline uint64_t time_shifted(uint64_t time, int64_t shift) {
    return (uint64_t)MAX((int64_t)(time + (uint64_t)shift), 0);
}
