#include "events/wall/capability_time.h"

// Listings and CPU samples come at different moments, so by chance either may be this many periods
// ahead of the other.
#define SLACK 12

bool capability_time_list(CapabilityTime *own, uint64_t time, uint64_t elapsed, uint64_t delay,
                          uint64_t period) {
    own->silence = own->last_busy + elapsed + period < time ? 0 : own->silence + elapsed;
    own->last_busy = time;
    // The kernel reports a delay when it ends, and that of a throttled thread may be long.
    bool is_off_cpu = own->silence > own->delay + delay + 2 * SLACK * period + 2 * elapsed;
    own->balance += is_off_cpu ? 0 : (int64_t)elapsed;
    own->delay = MIN(own->delay + delay, (uint64_t)MAX(own->balance, 0));
    own->balance = MIN(own->balance, (int64_t)(own->delay + 2 * SLACK * period + 2 * elapsed));
    return is_off_cpu;
}

// The cgroup's count may come a moment before the thread's.
void capability_time_throttle(CapabilityTime *own, uint64_t throttled, uint64_t period) {
    own->throttled = MIN(own->throttled + throttled, (uint64_t)MAX(own->balance, 0) + period);
}

SampledTime capability_time_sample(CapabilityTime *own, uint64_t period) {
    uint64_t throttled = MIN(own->throttled, own->delay);
    SampledTime sampled = {own->delay - throttled, throttled};
    own->balance =
        MAX(own->balance - (int64_t)(period + own->delay), -(int64_t)(2 * SLACK * period));
    own->throttled -= throttled;
    own->delay = own->silence = 0;
    return sampled;
}
