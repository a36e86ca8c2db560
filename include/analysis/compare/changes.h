// The functions, modules or packages that grew and shrank between the two sides of a comparison.
#pragma once

#include "analysis/compare/comparison.h"

typedef struct {
    Text name;
    double self[SIDE_COUNT];
    double total[SIDE_COUNT];
} Change;

// The sum of a side's runs, finished. With `is_charged`, it has the stacks that tables show.
CallTree *comparison_tree(const Comparison *comparison, int which, bool is_charged);

// Of Change, from the greatest growth in self weight to the greatest fall. `scales` multiply the
// sum of each side's runs.
GArray *comparison_changes(const Comparison *comparison, TotalsKey key, bool is_charged,
                           const double scales[SIDE_COUNT]);
