// How the spans that two sides of a comparison have in common have changed.
#pragma once

#include "analysis/runs.h"

// Each figure is a mean over the runs that have the label.
typedef struct {
    Text label;
    double counts[SIDE_COUNT];
    double p50[SIDE_COUNT];
    double p99[SIDE_COUNT];
    double costs[SIDE_COUNT]; // the weight of the samples in one span; see span_changes_add_costs
} SpanChange;

// Of SpanChange, from the label that took most time in the first run.
GArray *span_changes_find(const Runs sides[SIDE_COUNT]);
// Fills in the costs of the first `most` labels.
void span_changes_add_costs(GArray *changes, const Runs sides[SIDE_COUNT], size_t most);
// How many of the selected spans of one run have these labels.
uint64_t span_changes_count_in(const GArray *changes, const Source *source);
