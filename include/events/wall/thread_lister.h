// Lists the Haskell threads of a running program, and copies the stacks of some that wait, without
// stopping it.
#pragma once

#include "capture/capturer.h"
#include "profile/lock_tag.h"
#include "rts/threads.h"

// A thread that is not on a CPU, with its state and its stack from one moment.
typedef struct {
    Snapshot *snapshot;
    HaskellThread thread;
    double multiplier;     // how many threads it stands for
    uint64_t waiting_code; // see thread_waiting_code
    LockTag tag;
    LockTag held; // the lock that it holds, whatever it waits for
} ParkedThread;

typedef struct {
    HaskellThread thread; // if runnable, it would run but for the runtime
    LockTag tag;
} RunningThread;

// Counted, and immutable once it is made.
typedef struct {
    GArray *parked;
    GArray *running;
    uint64_t unfinished_count;
    uint64_t blocked_count;
    FinishedThreads finished;
    uint32_t major_collections; // so far
} ThreadListing;

ThreadListing *thread_listing_ref(ThreadListing *listing);
void thread_listing_unref(ThreadListing *listing);
size_t thread_listing_bytes(const ThreadListing *listing);

// NULL if the thread has moved since it was listed.
Snapshot *thread_snapshot(Capturer *capturer, const Memory *memory, const HaskellThread *thread);

typedef struct ThreadLister ThreadLister;

ThreadLister *thread_lister_create(pid_t pid, size_t max_stack);
void thread_lister_destroy(ThreadLister *lister);
// NULL if a collection is under way. Else sets `*cost` to the CPU time of the part of the work that
// grows with the number of threads.
ThreadListing *thread_lister_list(ThreadLister *lister, const Runtime *runtime, uint64_t *cost);
