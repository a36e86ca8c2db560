// Time, always in nanoseconds.
#pragma once

#include "base/base.h"

#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t time) {
    return (struct timespec){(time_t)(time / SECOND), (long)(time % SECOND)};
}

static inline double seconds_of(uint64_t time) {
    return (double)time / (double)SECOND;
}

static inline uint64_t clock_read(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

// The clock of BPF, of our perf events and of GHC's own eventlog.
static inline uint64_t clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

static inline uint64_t clock_until(uint64_t deadline) {
    uint64_t now = clock_now();
    return deadline > now ? deadline - now : 0;
}

// Spaces out a search that is repeated, so that it takes a bounded share of a core. It goes by CPU
// time, so that a search which was preempted does not put off the next. Starts out as zeroes.
typedef struct {
    uint64_t next;
    uint64_t cpu_time;
} Pace;

// False if it is too soon.
static inline bool pace_begin(Pace *pace) {
    if (clock_until(pace->next) > 0)
        return false;
    pace->cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

// Rests for `ratio` times as long as the search took, within those bounds.
static inline void pace_end(Pace *pace, unsigned ratio, uint64_t shortest, uint64_t longest) {
    uint64_t rest = ratio * (clock_read(CLOCK_THREAD_CPUTIME_ID) - pace->cpu_time);
    pace->next = clock_now() + CLAMP(rest, shortest, longest);
}
