// How often a probe would be hit if it cost nothing, from a window in which it was armed.
#pragma once

#include "capture/probe_allocation.h"

// A thread that was timed in the window before, with its clocks as that ended and as this began.
typedef struct {
    uint64_t tid; // 0 if the lane had none
    ProbeMoment gap_start;
    ProbeMoment gap_end;
    ProbeWords words[2]; // see ProbeLane
} KnownLane;

typedef struct {
    const ProbeMeter *meter; // as it was when the window ended
    uint64_t start;
    uint64_t end;
    const double *trap_costs; // of an emulated and of a stepped hit, where there is no echo
    const KnownLane *known;   // PROBE_LANES of them
    const double *earlier;    // the `timed` rates of the two windows before
} ProbeWindow;

// All are in snapshots for each nanosecond of the gap before the window.
typedef struct {
    double per_nanosecond;
    double while_busy; // the same, without the time before the first hit
    double timed;      // the same from this window's timed hits alone; or 0
    bool is_rough;
} ProbeRate;

ProbeRate probe_rate_of(const ProbeWindow *window);
// How much of the lane's time went on the probes.
double probe_lane_trap_time(const ProbeLane *lane, const double trap_costs[2]);
