// What +RTS -s would say of the selected time, summed over processes.
#pragma once

#include "profile/selection.h"

typedef struct {
    bool is_known;
    uint64_t values[FIGURE_COUNT]; // growth for the counters; the latest value for the sizes
    uint32_t generation_count;
    uint64_t collections[MAX_GENERATIONS];
} RuntimeTotals;

// `figures` are RuntimeFigures in order of time. `selector` may be NULL.
RuntimeTotals runtime_totals_sum(const GArray *figures, const Selector *selector);
const char *figure_name(Figure figure);
