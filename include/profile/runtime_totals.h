// What +RTS -s would say of the selected time, summed over processes.
#pragma once

#include "profile/selection.h"

typedef struct {
    bool is_known;
    uint64_t duration;             // that the figures cover, added up over processes
    uint64_t values[FIGURE_COUNT]; // growth for the counters; the latest value for the sizes
    uint32_t generation_count;
    uint64_t collections[MAX_GENERATIONS];
    uint64_t steps; // from one reading to the next
} RuntimeTotals;

// `figures` are RuntimeFigures in order of time. `selector` may be NULL.
RuntimeTotals runtime_totals_sum(const GArray *figures, const Selector *selector);
// The growth of the counters between two readings of one process.
RuntimeTotals runtime_totals_between(const RuntimeFigures *earlier, const RuntimeFigures *later);
uint64_t runtime_major_collections(const RuntimeTotals *totals);
uint64_t runtime_collection_count(const RuntimeTotals *totals);
// The live data, which is never above its peak. 0 before the first major collection.
uint64_t figures_live_bytes(const RuntimeFigures *figures);
const char *figure_name(Figure figure);
