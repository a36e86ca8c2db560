// Where finished samples leave the collector, and are counted.
#pragma once

#include "collector/sample_builder.h"
#include "collector/subjects.h"

typedef struct {
    Sink sink;
    SampleBuilder builder;
    SampleCounts counts;
    uint64_t start_time; // by the clock
} Outlet;

Sample outlet_build(Outlet *outlet, const Subject *subject, const Snapshot *snapshot,
                    const CodeMap *map);
// `time` is by the clock.
void outlet_send(Outlet *outlet, Sample *sample, uint64_t time, uint64_t weight);

static inline uint64_t outlet_time(const Outlet *outlet, uint64_t clock_time) {
    return clock_time - MIN(outlet->start_time, clock_time);
}
