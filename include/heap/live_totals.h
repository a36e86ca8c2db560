// What a walk of the heap adds up, beside the closures of each kind.
#pragma once

#include "rts/threads.h"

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
    uint64_t unfollowed; // pointers
    uint64_t threads[THREAD_STATE_COUNT];
    uint64_t deadlocked_threads;
    uint64_t finished_threads;
} LiveTotals;
