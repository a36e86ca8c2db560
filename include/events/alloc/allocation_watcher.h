// Moves watchpoints about one process's heap, on a thread of its own, so that every allocated
// word is equally likely to be caught, and notes what each hit stands for.
#pragma once

#include "capture/watchpoints.h"
#include "events/alloc/allocation_mix.h"

// One address, watched for a while: a word of the nursery that is about to be allocated, or for the
// other kinds the runtime's counter.
typedef struct {
    AllocationKind kind;
    uint64_t address;
    uint64_t start;
    uint64_t end;
    uint64_t group_end;   // ALLOCATED_INLINE: see NurseryBlock
    double bytes_per_hit; // ALLOCATED_INLINE
    uint64_t first_value; // the others: what the address held at the start
    uint64_t last_value;  // and at the end
    uint64_t
        whole_nursery; // ALLOCATED_INLINE: its size, if the watch was too brief to tell a rate by
} Watch;

typedef struct AllocationWatcher AllocationWatcher;

AllocationWatcher *allocation_watcher_create(pid_t pid, const Runtime *runtime, int program,
                                             uint64_t period, GError **error);
void allocation_watcher_destroy(AllocationWatcher *watcher);

// Moves the Watches that ended before `time` to `out`.
void allocation_watcher_collect(AllocationWatcher *watcher, uint64_t time, GArray *out);
// What it has seen allocated, undisturbed. Each call halves the weight of the past.
AllocationMix allocation_watcher_take_mix(AllocationWatcher *watcher);

// How many hits the kind's watches had in how long a time, by which their length is adjusted.
void allocation_watcher_report(AllocationWatcher *watcher, AllocationKind kind, uint64_t hits,
                               uint64_t watched_time);
void allocation_watcher_update(AllocationWatcher *watcher, const Runtime *runtime);
