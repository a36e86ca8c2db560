// Whether a figure keeps on growing, as a leak does, or rises to a level and stays there.
#pragma once

#include "base/base.h"

// Growth in fewer readings than this is never called steady.
#define TREND_READINGS 4

typedef struct {
    uint64_t time;
    uint64_t value;
} Reading;

typedef struct {
    bool is_steady; // it has grown along a straight line, and still does at the end
    Reading first;
    Reading last;
    uint64_t growth;
    uint64_t per_second;
} Trend;

// Of Reading.
GArray *readings_create(void);
void readings_add(GArray *readings, uint64_t time, uint64_t value);
// The readings are in order of time. A program may load its data before it starts to leak, so the
// first third of the time is left out if the rest is steady without it.
Trend trend_of(const GArray *readings);
