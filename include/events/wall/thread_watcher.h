// Lists a running program's Haskell threads once a period. It has a thread of its own, since a late
// listing would give one moment the weight of many.
#pragma once

#include "events/wall/thread_lister.h"

typedef struct {
    uint64_t time;
    uint64_t elapsed;       // since the one before
    ThreadListing *listing; // an earlier one, if a collection kept us from listing the threads
} TimedListing;

void timed_listing_destroy(TimedListing *timed);

typedef struct ThreadWatcher ThreadWatcher;

ThreadWatcher *thread_watcher_create(pid_t pid, const Runtime *runtime, uint64_t period,
                                     size_t max_stack);
void thread_watcher_destroy(ThreadWatcher *watcher);
void thread_watcher_update(ThreadWatcher *watcher, const Runtime *runtime);
// The oldest, if it was made by `time`; or NULL.
TimedListing *thread_watcher_take(ThreadWatcher *watcher, uint64_t time);
