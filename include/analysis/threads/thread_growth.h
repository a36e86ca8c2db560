// Whether a program's threads pile up, by the counts that -e wall records.
#pragma once

#include "analysis/query/source.h"

// Of the process that ends with the most.
typedef struct {
    uint64_t first; // unfinished threads, and finished ones that outlived a collection
    uint64_t last;
    uint64_t finished; // how many of `last`
    uint64_t duration;
    bool is_leak;
    Text function; // where most wait, or NULL
} ThreadGrowth;

// All but its `function`.
ThreadGrowth thread_growth_of(const Source *source);
