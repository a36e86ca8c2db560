// Where finished samples leave the collector, and are counted.
#pragma once

#include "events/sample_builder.h"
#include "events/tracked_processes.h"
#include "profile/checks.h"

typedef struct {
    Sink sink;
    Checker *checker;
    SampleBuilder builder;
    SampleCounts counts[MAX_EVENTS];
    uint64_t start_time;  // by the clock
    uint64_t enable_time; // when sampling was last turned on
    uint64_t stop_time; // likewise, or 0. Events run on for a while, since removing probes is slow
    uint64_t delivered_until; // events have been given every snapshot up to this time
    bool is_of_command;
    GHashTable *peers; // Location by name; made when it is first needed
    // Set by the event that knows which span a thread was in at a time, by the clock.
    Text (*span_of)(void *context, const Sample *sample, uint64_t time);
    void *span_context;
} Emitter;

void emitter_clear(Emitter *emitter);

Sample emitter_build(Emitter *emitter, const TrackedProcess *tracked, const Snapshot *snapshot,
                     const CodeMap *map);
// A frame that stands for no code, and whose name need be no constant. It lasts for the whole run.
const Location *emitter_named_location(const Emitter *emitter, const char *name);
// Such as "[waiting: 10.0.0.5:5432]"; NULL if the peer is not known. Their number is bounded.
const Location *emitter_peer_location(Emitter *emitter, const Peer *peer);
// `time` is by the clock.
void emitter_send(Emitter *emitter, uint32_t event, Sample *sample, uint64_t time, uint64_t weight);

void emitter_send_figures(const Emitter *emitter, const RuntimeFigures *figures);
void emitter_send_metrics(const Emitter *emitter, const MetricSet *metrics);

// From the clock's time to the recording's.
static inline uint64_t emitter_time(const Emitter *emitter, uint64_t clock_time) {
    return clock_time - MIN(emitter->start_time, clock_time);
}

// For a process that is being forgotten: up to when it was seen, by the clock.
static inline uint64_t emitter_end_of(const Emitter *emitter, const TrackedProcess *tracked) {
    uint64_t end = emitter->stop_time ? emitter->stop_time : clock_now();
    return tracked->exit_time ? MIN(tracked->exit_time, end) : end;
}

// Whether the process's whole life belongs to the recording.
static inline bool emitter_sees_start(const Emitter *emitter, const TrackedProcess *tracked) {
    uint64_t started = tracked->process->started;
    return started ? started > emitter->enable_time : emitter->is_of_command;
}
