// Lists a running program's Haskell threads once a period. It has a thread of its own, since a late
// listing would give one moment the weight of many.
#pragma once

#include "events/wall/thread_lister.h"

typedef struct {
    uint64_t time;
    uint64_t elapsed;         // since the one before
    ThreadListing *listing;   // an earlier one, if a collection kept us from listing the threads
    uint64_t settled_elapsed; // what its settled threads weigh: since the last that had those, or 0
    GArray *delays;           // see thread_lister_take_delays
    uint64_t throttled; // how long the process's cgroup has been throttled, since the one before
    bool is_last;
    // NULL unless a collection was under way, so that `listing` is an earlier one. Then the ids of
    // the threads that it held up, which may have been waiting for something else at that time.
    GArray *held_up;
} TimedListing;

void timed_listing_destroy(TimedListing *timed);

typedef struct ThreadWatcher ThreadWatcher;

// The first listing stands for the time from `start`.
ThreadWatcher *thread_watcher_create(pid_t pid, const Runtime *runtime, uint64_t start,
                                     uint64_t period, CaptureOptions capture, PeerOracle oracle);
// The last listing then stands for the time until `time`.
void thread_watcher_stop(ThreadWatcher *watcher, uint64_t time);
void thread_watcher_destroy(ThreadWatcher *watcher);
void thread_watcher_update(ThreadWatcher *watcher, const Runtime *runtime);
// The oldest, if it was made by `time`; or NULL.
TimedListing *thread_watcher_take(ThreadWatcher *watcher, uint64_t time);
