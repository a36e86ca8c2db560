// The locks that matter in a dump, and the threads that wait for each other.
#pragma once

#include "inspect/thread_dump.h"

typedef struct {
    const WaitQueue *queue;
    const DumpedThread *waiter; // the one of lowest id
    const DumpedThread *holder; // or NULL
} DumpedLock;

// Of DumpedLock: those with several waiters or a known holder, the longest queue first.
GArray *dump_locks(const ThreadDump *dump);
// Of GPtrArray of DumpedThread: circles in which each waits for the next.
GPtrArray *dump_deadlocks(const ThreadDump *dump);
