// What a walk of the heap adds up, beside the closures of each kind.
#pragma once

#include "rts/live/threads.h"

// A program has a few handlers of this kind: see thread_waiting_code.
#define MAX_WAITING_CODES 16

typedef struct {
    uint64_t code;
    uint64_t threads;
} WaitingCode;

// All sizes are in bytes.
typedef struct {
    uint64_t live;
    uint64_t objects;
    uint64_t live_in_nursery;
    uint64_t stacks;
    uint64_t deadlocked;
    uint64_t in_registers; // held only by what running threads seemed to have there
    uint64_t pinned_live;
    uint64_t pinned_blocks;      // that hold any of it
    uint64_t pinned_as_profiled; // what +RTS -hT counts in place of `pinned_live`
    uint64_t sliced_buffers;     // of which slices use under a quarter
    uint64_t sliced_used;
    // Counts of objects that are not Handles, and have finalizers: those that are alive, and those
    // that only wait for a collection to run them.
    uint64_t live_finalizers;
    uint64_t pending_finalizers;
    uint64_t pending_finalizer_bytes; // of malloc's that those were given, as far as that shows
    uint64_t unfollowed;              // pointers
    uint64_t threads[THREAD_STATE_COUNT];
    WaitingCode on_mvars[MAX_WAITING_CODES]; // those of THREAD_MVAR that may be in a delay, or I/O
    uint64_t deadlocked_threads;
    uint64_t finished_threads;
} LiveTotals;
