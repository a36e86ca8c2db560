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
} Emitter;

Sample emitter_build(Emitter *emitter, const TrackedProcess *tracked, const Snapshot *snapshot,
                     const CodeMap *map);
// `time` is by the clock.
void emitter_send(Emitter *emitter, uint32_t event, Sample *sample, uint64_t time, uint64_t weight);

void emitter_send_figures(const Emitter *emitter, const RuntimeFigures *figures);
void emitter_send_metrics(const Emitter *emitter, const MetricSet *metrics);

// From the clock's time to the recording's.
static inline uint64_t emitter_time(const Emitter *emitter, uint64_t clock_time) {
    return clock_time - MIN(emitter->start_time, clock_time);
}

// Whether the process's whole life belongs to the recording.
static inline bool emitter_sees_start(const Emitter *emitter, const TrackedProcess *tracked) {
    uint64_t started = tracked->process->started;
    return started ? started > emitter->enable_time : emitter->is_of_command;
}
