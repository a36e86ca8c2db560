// How much of the CPU time of the selected Haskell processes went to the collector, and how long
// they stood still for it.
#pragma once

#include "analysis/query/source.h"

typedef struct {
    bool is_known;
    uint64_t cpu_time;
    uint64_t gc_time;
    uint64_t stalled_time; // for which collections waited for threads to stop; by the clock
    double percent;        // the share of the time that went to neither
} Productivity;

// For each process, by its runtime's own clock if it keeps one, as with +RTS -T, and else by the
// samples of -e cpu. It is of whole processes, whichever threads or stacks are selected.
Productivity productivity_of(const Source *source);
