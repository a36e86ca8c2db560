// Accounts for the time in which a capability had a thread to run. Listings tell how long that was,
// CPU samples how much of it was spent running, and the kernel how much waiting for a CPU.
#pragma once

#include "base/base.h"

// Starts out as zeroes.
typedef struct {
    int64_t balance;    // listed time that no sample has taken yet
    uint64_t delay;     // the part of that in which the kernel had no CPU for it
    uint64_t throttled; // the part of that in which its cgroup had no quota left
    uint64_t silence;   // listed time in a row with no CPU sample
    uint64_t last_busy; // when it was last listed with a thread
} CapabilityTime;

// What a CPU sample stands for, beside its own period.
typedef struct {
    uint64_t runnable;
    uint64_t throttled;
} SampledTime;

// A listing at `time` has found a thread on it. True if it has been silent for so long, and for no
// reason that the kernel gives, that `elapsed` is the caller's to send as off the CPU.
bool capability_time_list(CapabilityTime *own, uint64_t time, uint64_t elapsed, uint64_t delay,
                          uint64_t period);
// The cgroup has been throttled for this long since the last call.
void capability_time_throttle(CapabilityTime *own, uint64_t throttled, uint64_t period);
SampledTime capability_time_sample(CapabilityTime *own, uint64_t period);
