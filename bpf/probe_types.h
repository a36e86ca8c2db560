// What the probes' BPF program shares with user space.
#pragma once

#include "arch/registers.h"

#include <linux/types.h>

// Where a probe lies, which decides what its snapshot holds.
typedef enum {
    PROBE_MARKER,      // stg_traceMarkerzh; values[0] is the address of the text, which is copied
    PROBE_MESSAGE,     // stg_traceEventzh; likewise
    PROBE_CALL,        // any function: the OS thread's stacks
    PROBE_RAISE,       // raiseExceptionHelper: the thread; exception, flags, whether bound
    PROBE_RAISE_ASYNC, // raiseAsync: the same of the thread that is interrupted
    PROBE_THROW_TO,    // throwTo: the OS thread's stacks; values[0] is the id of the target
    PROBE_GC_SYNC,     // stat_startGCSync: no snapshot
    PROBE_GC_START,    // stat_startGC: no snapshot
    PROBE_GC_END,      // stat_endGC: the times of those two, and the generation
    PROBE_ECHO,        // just after another probe, to time that one's trap: no snapshot
} ProbeKind;

// The last region of a probe's snapshot, at an address that no memory has.
#define PROBE_HIT_ADDRESS (1ULL << 63)
typedef struct {
    __u64 kind;
    __u64 thread; // the id of the Haskell thread that set a marker, or 0
    __u64 values[3];
} ProbeHit;

enum {
    MAX_PROBE_METERS = 512,
    PROBE_LANES = 16,
    PROBE_WORDS = REGISTER_COUNT + 15,
    MAX_MARKER_BYTES = 1024,
};

// A probe's cookie, which the kernel hands to the program with each hit.
typedef union {
    __u64 word;
    struct {
        __u16 meter;
        __u16 trigger;
        __u8 kind;
        __u8 is_stepped; // the kernel cannot emulate its instruction, and takes a second trap
    };
} ProbeCookie;

// One hit of an OS thread, by three clocks.
typedef struct {
    __u64 time;
    __u64 delay;      // how long the thread has waited for a CPU in all its life
    __u64 capability; // 0 unless the registers seem to be Haskell's
    __u64 allocated;  // by that capability in all its life, in bytes
} ProbeMoment;

// The registers at one hit, and then the top of the Haskell stack, among which may be the counter
// of a loop. They serve only to estimate a rate, and are not recorded.
typedef struct {
    __u64 hit; // how many the lane had before it
    __u64 time;
    __u64 values[PROBE_WORDS];
} ProbeWords;

// The hits of one OS thread since the limit was passed, and the intervals between them. The arrays
// are indexed by whether the hit that began the interval was stepped.
typedef struct {
    __u64 tid;
    __u64 hits; // without echoes
    ProbeMoment first;
    ProbeMoment last;
    __u64 last_was_stepped;
    __u64 short_time;
    __u64 short_count[2];
    __u64 echo_time[2]; // of the short ones that ended in an echo
    __u64 echo_count[2];
    __u64 long_time; // without waits for a CPU
    __u64 long_count;
    __u64 long_echoes;   // those of the long ones that ended in an echo
    ProbeWords words[2]; // at the first hit, and at a late one
    __u64 rest_of_cache_line[7];
} ProbeLane;

// What one event's probes have cost one process since they were armed. Once `spent` passes
// `limit`, hits yield no snapshots and are only timed, until user space removes the probes.
typedef struct {
    __u64 allocation_counter; // its offset in a Capability; 0 if the probes are not in Haskell
    __u64 limit;
    __u64 spent; // in nanoseconds of the target's time
    __u64 hits;
    __u64 snapshots;
    __u64 closed_at; // when the limit was passed, or 0
    __u64 first_tid;
    ProbeMoment first;
    __u64 gc_sync;
    __u64 gc_start;
    __u64 rest_of_cache_line[3];
    ProbeLane lanes[PROBE_LANES];
} ProbeMeter;
