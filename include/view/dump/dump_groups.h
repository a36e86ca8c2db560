// The threads of a dump, with those that are alike put together.
#pragma once

#include "inspect/thread_dump.h"
#include "profile/fold.h"

// Threads in the same state with the same stack.
typedef struct {
    GPtrArray *threads;
    const WaitQueue *queue; // if they wait for the same lock, and it is one that matters
    bool is_urgent;         // they run, or others wait for them
} ThreadGroup;

// Of ThreadGroup: the urgent first, then the largest. Those who wait for the first `lock_count` of
// dump_locks are kept apart by their lock.
GPtrArray *dump_groups(const ThreadDump *dump, bool raw, size_t lock_count);
// Replaces the contents of `out`.
void dump_fold_thread(const DumpedThread *thread, bool raw, ShownStack *out);
