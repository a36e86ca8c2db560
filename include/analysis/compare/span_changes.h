// How the spans that two sides of a comparison have in common have changed.
#pragma once

#include "analysis/compare/runs.h"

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
// The work that one run did, as far as its spans with these labels tell.
typedef struct {
    // A span inside another is a step of the same piece of work, and is not counted: a request
    // that now makes ten queries in place of one is still one request.
    uint64_t count;
    double share;  // of the selected samples' weight, the part that was inside those spans
    bool has_gaps; // markers were not watched all the time, so there were more than `count`
} SpanWork;

SpanWork span_changes_work_in(const GArray *changes, const Source *source);
