// Fills the gaps of a probe that is over its budget with samples like those that it saw nearby.
#pragma once

#include "capture/probe_budget.h"
#include "events/probes/occurrence.h"

// For one event in one process. Starts out as zeroes.
typedef struct {
    GPtrArray *examples;  // a random choice of the latest window's occurrences
    uint64_t occurrences; // since the last gap
    uint64_t snapshots;   // likewise
    double per_snapshot;
    double owed; // estimated, but too few to make a sample
} Estimator;

void estimator_clear(Estimator *estimator);
void estimator_add(Estimator *estimator, Occurrence *occurrence);
// Each sample stands for two or more, which tells it from one that was seen.
void estimator_fill(Estimator *estimator, const ProbeGap *gap, const EventSetup *setup,
                    const TrackedProcess *tracked);
