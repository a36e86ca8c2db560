// What is alive in a copy of the heap, and who holds it.
#pragma once

#include "heap/copy/copy.h"
#include "heap/kinds.h"
#include "heap/mark/graph.h"
#include "heap/mark/live_totals.h"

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
// Drops the graph if there is no room.
void live_heap_find_dominators(LiveHeap *live, uint64_t *allowance);
void live_heap_clear(LiveHeap *live, uint64_t *allowance);
