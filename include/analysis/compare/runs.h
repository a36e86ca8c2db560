// One side of a comparison: recordings of the same work, made one or more times.
#pragma once

#include "analysis/compare/noise.h"
#include "analysis/query/source.h"

typedef struct {
    const Source *sources; // in the order in which they were made
    size_t count;
} Runs;
