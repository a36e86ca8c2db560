// How much a cgroup's CPU quota held the selected processes back.
#pragma once

#include "analysis/query/source.h"
#include "base/clock.h"

// On a busy machine the kernel takes the CPU from a thread for some milliseconds at a time, and
// collections wait for that too, through no fault of the program's. Seldom for this long.
#define LONG_WAIT (50 * MILLISECOND)

typedef struct {
    uint64_t quota; // see CpuQuota; 0 if none had one
    uint64_t period;
    uint64_t time; // for which the cgroup stood still
    double share;  // that as a part of the time in which it was watched
} Throttling;

// That of the process that was throttled most.
Throttling throttling_of(const Source *source);
// Whether a wait of this length may have been one for the quota, and no fault of the program's.
bool throttling_explains(const Throttling *throttling, uint64_t wait);
