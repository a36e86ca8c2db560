// A collection that has been asked for, and cannot start until every Haskell thread has stopped.
#pragma once

#include "base/clock.h"
#include "rts/live/runtime.h"

typedef struct {
    bool is_waiting;
    // The first of the threads that have not stopped.
    uint32_t capability;
    uint64_t thread;
} PendingCollection;

// `*variable` is where the runtime notes a request, or 0 until that has been found. It can be found
// only while a collection waits, by a search that takes a millisecond or so.
PendingCollection pending_collection_read(const Runtime *runtime, const Memory *memory,
                                          uint64_t *variable);
// The same, with no search.
PendingCollection pending_collection_at(const Runtime *runtime, const Memory *memory,
                                        uint64_t variable);

// What is kept on a process from one look to the next. It starts out as zeroes.
typedef struct {
    uint64_t variable;
    Pace search;
    uint64_t last_poll;
} StallWatch;
