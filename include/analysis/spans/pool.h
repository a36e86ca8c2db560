// The pool that most time is spent queueing for, and who has its resources meanwhile.
#pragma once

#include "analysis/spans/spans.h"

typedef struct {
    uint64_t waiting_time; // of all its waiters; 0 if there is no such pool
    uint64_t queued_time;  // during which it had any
    uint64_t held_time;    // by all its holders, during that
    bool is_named;         // its functions say that it is a pool or a semaphore
    bool is_mvar;
    Text waiter;        // the function in which they queue
    GHashTable *routes; // these three are tallies of the held time: by the holder's route or span,
    GHashTable *code;   // by the function that the pool has called,
    GHashTable *doings; // and by "running", "waiting: 10.0.0.5:5432" and the like
} Pool;

// Uses the wall event. `spans` are those of the same source. Its texts belong to the recording.
Pool pool_of(const Source *source, const Spans *spans);
void pool_clear(Pool *pool);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pool, pool_clear)
