// Where finished samples leave the collector, and are counted.
#pragma once

#include "events/sample_builder.h"
#include "events/tracked_processes.h"

typedef struct {
    Sink sink;
    SampleBuilder builder;
    SampleCounts counts;
    uint64_t start_time; // by the clock
} Emitter;

Sample emitter_build(Emitter *emitter, const TrackedProcess *tracked, const Snapshot *snapshot,
                     const CodeMap *map);
// `time` is by the clock.
void emitter_send(Emitter *emitter, Sample *sample, uint64_t time, uint64_t weight);

static inline uint64_t emitter_time(const Emitter *emitter, uint64_t clock_time) {
    return clock_time - MIN(emitter->start_time, clock_time);
}
