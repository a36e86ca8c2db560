// Whether a figure keeps on growing, as a leak does, or rises to a level and stays there. Memory,
// threads and descriptors are all judged by this one rule.
#pragma once

#include "base/base.h"

// Fewer readings than this are never said to grow.
#define TREND_READINGS 4

typedef struct {
    uint64_t time;
    uint64_t value;
} Reading;

typedef struct {
    uint64_t first;
    Reading start;     // where the growth began, or else the first
    Reading end;       // the last
    double per_second; // the slope of the line that best fits the readings from the start on
    bool is_growing;   // up to the end, and by enough to matter: not a sawtooth, and not one step
} Growth;

// Of Reading, which must be added in order of time.
GArray *readings_create(void);
void readings_add(GArray *readings, uint64_t time, uint64_t value);
Growth growth_of(const GArray *readings);
// For readings that are too few for that: whether each is at least `step` above the one before.
bool readings_always_rise(const GArray *readings, uint64_t step);

static inline uint64_t growth_rise(Growth growth) {
    return growth.end.value - MIN(growth.start.value, growth.end.value);
}

static inline uint64_t growth_duration(Growth growth) {
    return growth.end.time - growth.start.time;
}
