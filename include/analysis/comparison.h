// Two profiles side by side, matched by name so that rebuilt binaries compare.
#pragma once

#include "analysis/source.h"
#include "profile/totals.h"

#include <stdio.h>

enum { BEFORE, AFTER, SIDE_COUNT };

typedef struct {
    const char *name;
    uint64_t self[SIDE_COUNT];
    uint64_t total[SIDE_COUNT];
} Change;

typedef struct {
    const Source *sources; // one for each side
    CallTree *trees[SIDE_COUNT];
    uint64_t weights[SIDE_COUNT];
    WeightUnit unit;
} Comparison;

// Fails if the two measure different things.
bool comparison_prepare(Comparison *comparison, const Source *sources, GError **error);
void comparison_clear(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

// Of Change, from the greatest growth in self weight to the greatest fall.
GArray *comparison_changes(const Comparison *comparison, TotalsKey key);

// The later profile's flame graph, coloured by change.
void comparison_write_flame_graph(const Comparison *comparison, FILE *out);
