// One look at a heap: the pause, the walk and the dominators. It has no names yet, and so can be
// taken on any thread.
#pragma once

#include "heap/resident.h"

typedef struct {
    PathKind paths;
    uint64_t max_pause; // 0 for the default
    bool wants_full_stop;
    const atomic_bool *is_cancelled; // may be NULL
} SnapshotOptions;

typedef struct {
    LiveHeap live;
    MemoryParts parts;
    PathKind paths;     // as asked for; `live.graph` is empty if there was no room for them
    uint64_t allowance; // of memory, that is left
    uint64_t time;      // of the pause, by the clock
    uint64_t pause;     // all stops together
    uint64_t longest_pause;
    uint32_t stops;
    bool is_of_core;
    const char *full_stop_reason; // NULL after a short pause
    const char *doubt;            // why it may be short; or NULL
    uint64_t copy_time;           // the CPU time of each part of the work
    uint64_t walk_time;
    uint64_t dominator_time;
} HeapSnapshot;

// An error of the kind ERROR_UNAVAILABLE may not come again: the program was starting, busy
// collecting or gone.
HeapSnapshot *heap_snapshot_take(const HeapTarget *target, const SnapshotOptions *options,
                                 GError **error);
void heap_snapshot_destroy(HeapSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapSnapshot, heap_snapshot_destroy)
