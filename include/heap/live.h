// What is alive in a copy of the heap, and who holds it.
#pragma once

#include "heap/copy.h"
#include "heap/graph.h"
#include "heap/kinds.h"
#include "rts/threads.h"

typedef enum {
    PATHS_DOMINATORS, // each closure is under what alone keeps it alive
    PATHS_SHORTEST,   // under the nearest way to it from a root
    PATHS_NONE,
} PathKind;

// All sizes are in bytes.
typedef struct {
    uint64_t live;
    uint64_t objects;
    uint64_t live_in_nursery;
    uint64_t stacks;
    uint64_t deadlocked;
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

typedef struct {
    HeapKinds *kinds;
    HeapGraph graph; // empty with PATHS_NONE, and if there was no room for it
    LiveTotals totals;
    bool is_cut_short; // the heap made no sense, or there was no room, or the walk was cancelled
} LiveHeap;

// Writes over the copy's headers, so it can be done only once. `is_cancelled` may be NULL. The
// graph's tree is that of the search; its dominators can be found once the copy is gone.
void live_heap_find(HeapCopy *copy, PathKind paths, uint64_t *allowance,
                    const atomic_bool *is_cancelled, LiveHeap *out);
void live_heap_clear(LiveHeap *live, uint64_t *allowance);
