// Moves watchpoints about one process's heap, on a thread of its own, so that any allocated word
// may be caught, and notes what each hit stands for.
#pragma once

#include "capture/watchpoints.h"
#include "rts/live/runtime.h"

#include "runtime_facts.h"

// One address, watched for a while: a word of the nursery that is about to be allocated, or for the
// other kinds the runtime's counter.
typedef struct {
    AllocationKind kind;
    bool is_far; // a word of the nursery that the program was not expected to reach
    uint64_t address;
    uint64_t start;
    uint64_t end;
    // One over the chance that a given allocation of its kind would have been caught.
    double scale;
    // How many times less certain that is than for a word that is watched throughout; 0 for such.
    double doubt;
    uint64_t group_end;   // ALLOCATED_INLINE: see NurseryBlock
    uint64_t first_value; // the others: what the address held at the start
    uint64_t last_value;  // and at the end
} Watch;

typedef struct AllocationWatcher AllocationWatcher;

AllocationWatcher *allocation_watcher_create(pid_t pid, const Runtime *runtime, int program,
                                             uint64_t period, GError **error);
// Ends the last watches.
void allocation_watcher_stop(AllocationWatcher *watcher);
void allocation_watcher_destroy(AllocationWatcher *watcher);

// Moves the Watches that ended before `time` to `out`. No other began before the time that is
// returned.
uint64_t allocation_watcher_collect(AllocationWatcher *watcher, uint64_t time, GArray *out);
// `mix` has the bytes that each kind has had of late. Those that have none are not watched.
void allocation_watcher_update(AllocationWatcher *watcher, const Runtime *runtime,
                               const double mix[ALLOCATION_KIND_COUNT]);
