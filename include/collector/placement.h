// Keeps ghc-spy's own threads off the CPUs that its target is using, while others are free. The
// kernel tends to wake a thread on the CPU that woke it, and that is the one that took the sample.
#pragma once

#include "base/base.h"

#include <sched.h>

typedef struct {
    cpu_set_t allowed; // as we were started
    cpu_set_t current;
    uint64_t since;
    uint64_t busy_time[CPU_SETSIZE]; // of the target, since then
} CpuPlacement;

void placement_init(CpuPlacement *placement);
// The target has run on `cpu` for this long.
void placement_note(CpuPlacement *placement, uint32_t cpu, uint64_t time);
// Moves our threads, if enough time has passed to tell where the target is.
void placement_update(CpuPlacement *placement);
// Lets them run anywhere again.
void placement_release(CpuPlacement *placement);
