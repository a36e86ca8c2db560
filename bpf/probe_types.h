// What the probes' BPF program shares with user space.
#pragma once

#include <linux/types.h>

// Where a probe lies, which decides what its snapshot holds.
typedef enum {
    PROBE_MARKER,        // stg_traceMarkerzh: a MarkerHit
    PROBE_MESSAGE,       // stg_traceEventzh: likewise
    PROBE_CALL,          // any function: the OS thread's stacks
    PROBE_RAISE,         // raiseExceptionHelper: a RaiseHit
    PROBE_RAISE_ASYNC,   // raiseAsync: likewise
    PROBE_THROW_TO,      // throwTo: the OS thread's stacks, and a ThrowToHit
    PROBE_GC_SYNC,       // stat_startGCSync: no snapshot
    PROBE_GC_START,      // stat_startGC: no snapshot
    PROBE_GC_END,        // stat_endGC: a CollectionHit
    PROBE_NURSERY_FULL,  // stat_startGC, for allocation_tally.h: no snapshot
    PROBE_NURSERY_EMPTY, // stat_endGC, likewise
} ProbeKind;

enum { MAX_PROBE_METERS = 64 };

// A probe's cookie, which the kernel hands to the program with each hit.
typedef union {
    __u64 word;
    struct {
        __u32 window; // the one for which the breakpoint was placed
        __u8 meter;
        __u8 trigger;
        __u8 kind;
        __u8 is_stepped; // the kernel cannot emulate its instruction, and takes a second trap
    };
} ProbeCookie;

// What one probe has cost all the processes that it is in. A window is a stretch in which it is
// armed. Once `spent` passes `limit`, the window closes: hits then yield no snapshots, but are
// still charged until user space has removed the breakpoints.
typedef struct {
    __u64 window;
    __u64 limit;
    __u64 spent;            // in nanoseconds of the targets' time
    __u64 closed_at;        // when the limit was passed, or 0
    __u64 has_met_stranger; // a process that is no target has hit it
    __u64 rest_of_cache_line[3];
} ProbeMeter;
