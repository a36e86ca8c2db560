// How often a probe would be hit in code that allocates, by the runtime's counts of allocation.
#pragma once

#include "base/base.h"

#include "probe_types.h"

// Fewer hits than this in a lane tell nothing of a rate.
#define FEWEST_TIMED_HITS 16

// What one capability had allocated, in bytes, around a gap and the window after it.
typedef struct {
    uint64_t capability;
    uint64_t at_gap_start; // 0 if it was not known then
    uint64_t at_gap_end;
    uint64_t at_window_end;
    bool was_running; // a Haskell thread, as the gap ended
    // Its hits for each byte in earlier windows, the latest weighing most.
    double sum;
    double weight;
} CapabilityAllocation;

// The hits that a gap missed, given the meter of the window after it. It adds that window to
// `capabilities`, which is of CapabilityAllocation. False if a busy thread does not allocate, or if
// no window yet has had one.
bool probe_allocation_estimate(GArray *capabilities, const ProbeMeter *meter, double *missed);
