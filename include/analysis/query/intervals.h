// A long recording cut into stretches, to find the one in which something went wrong.
#pragma once

#include "analysis/query/source.h"
#include "profile/runtime_totals.h"

typedef struct {
    Interval time;
    uint64_t weight;
    uint64_t gc_weight;
    GHashTable *functions; // a tally of self weight, as tables charge it
    RuntimeTotals runtime;
    bool may_be_short; // its census
} IntervalSummary;

// Of IntervalSummary, in order. Each file of a directory is one interval, unless there are more
// than `most`; one recording is cut into equal lengths. `most` may be 0.
GArray *intervals_of(const Source *source, size_t most);
