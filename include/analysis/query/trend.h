// Whether a figure keeps on growing, as a leak does, or rises to a level and stays there. There
// are two tests, for two kinds of readings. Those that hold no garbage must lie along a line: see
// trend_of. A census may catch data that is about to be dropped, so there only the floor must rise:
// see growth_of.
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

typedef struct {
    uint64_t first;
    uint64_t last;
    double per_second; // the slope of the line that fits the readings best
    bool is_growing;   // steadily, and by enough to matter: not a sawtooth, and not one step
} Growth;

// Of Reading, which must be added in order of time.
GArray *readings_create(void);
void readings_add(GArray *readings, uint64_t time, uint64_t value);
// A program may load its data before it starts to leak, so the first third of the time is left out
// if the rest is steady without it.
Trend trend_of(const GArray *readings);
Growth growth_of(const GArray *readings);
// For readings that are too few or too uneven for either: whether each is at least `step` above the
// one before.
bool readings_always_rise(const GArray *readings, uint64_t step);
