// Looks at all the Haskell threads of a running program once a period, without stopping it. It has
// a thread of its own, since a late look would give one moment the weight of many.
#pragma once

#include "capture/capturer.h"
#include "rts/threads.h"

typedef struct {
    Snapshot *snapshot;
    HaskellThread thread;
    double multiplier; // how many threads it stands for
    uint64_t handler;  // of one that waits on an MVar: see thread_top_handler
} ParkedThread;

typedef struct {
    uint64_t time;
    uint64_t elapsed; // since the last look

    // Both are those of an earlier look if a collection kept us from listing them.
    GArray *parked;
    GArray *running; // of HaskellThread; a runnable one would run but for the runtime
} ThreadListing;

void thread_listing_destroy(ThreadListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadListing, thread_listing_destroy)

// NULL if the thread has moved since it was listed.
Snapshot *thread_snapshot(Capturer *capturer, const Memory *memory, const HaskellThread *thread);

typedef struct ThreadWatcher ThreadWatcher;

ThreadWatcher *thread_watcher_create(pid_t pid, const Runtime *runtime, uint64_t period,
                                     size_t max_stack);
void thread_watcher_destroy(ThreadWatcher *watcher);
void thread_watcher_update(ThreadWatcher *watcher, const Runtime *runtime);
// The oldest look, if it was made by `time`; or NULL.
ThreadListing *thread_watcher_take(ThreadWatcher *watcher, uint64_t time);
