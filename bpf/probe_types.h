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
    // For object_following.h.
    PROBE_SURVIVORS,  // gcStableNameTable: Survivors, now and then
    PROBE_HEAP_CHECK, // the jump that leaves if there is no room for an object: as the next
    PROBE_BUILDING,   // the store of its header: the OS thread's stacks, and a FollowedObject
} ProbeKind;

enum { MAX_PROBE_METERS = 64, MAX_PROBE_KINDS = 16, MAX_WORDS_BELOW = 512 };

// A probe's cookie, which the kernel hands to the program with each hit.
typedef union {
    __u64 word;
    struct {
        __u32 window; // the one for which the breakpoint was placed
        __u32 meter : 6;
        __u32 trigger : 4;
        __u32 kind : 4;
        __u32 is_stepped : 1;  // the kernel cannot emulate its instruction, and takes a second trap
        __u32 words_below : 9; // how far below the heap pointer an object is built
        __u32 object_words : 8; // and its size, as a census counts it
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
    __u64 stride;           // of system calls, which never close: one in this many is followed
    __u64 rest_of_cache_line[2];
} ProbeMeter;
