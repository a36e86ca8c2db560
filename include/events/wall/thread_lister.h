// Lists the Haskell threads of a running program, and copies the stacks of some that wait, without
// stopping it.
#pragma once

#include "events/wall/parked_thread.h"
#include "process/peers.h"

typedef struct {
    HaskellThread thread; // if runnable, it would run but for the runtime
    LockTag tag;
} CapabilityThread;

// Counted, and immutable once it is made.
typedef struct {
    GArray *parked;
    GArray *running;
    GArray *stalled;        // of uint64_t: capabilities that wait for a collection to start
    uint64_t newest_thread; // its id
    // Whether it is of all threads, and not only the recent ones. The rest is known only if so.
    bool is_whole;
    uint64_t unfinished_count;
    uint64_t blocked_count;
    FinishedThreads finished;
    uint32_t major_collections; // so far
} ThreadListing;

ThreadListing *thread_listing_ref(ThreadListing *listing);
void thread_listing_unref(ThreadListing *listing);
size_t thread_listing_bytes(const ThreadListing *listing);
// NULL if that thread is not among the running ones, or there is no listing.
const CapabilityThread *thread_listing_running(const ThreadListing *listing, uint64_t id);

typedef struct ThreadLister ThreadLister;

ThreadLister *thread_lister_create(pid_t pid, CaptureOptions capture, PeerOracle oracle);
void thread_lister_destroy(ThreadLister *lister);
// NULL if a collection is under way. Else sets `*cost` to the CPU time of the part of the work that
// grows with the number of threads.
ThreadListing *thread_lister_list(ThreadLister *lister, const Runtime *runtime, bool is_whole,
                                  uint64_t *cost);
// Of uint64_t, for each running thread of a listing: see owners_take_delay.
GArray *thread_lister_take_delays(ThreadLister *lister, const Runtime *runtime,
                                  const ThreadListing *listing);
// Of uint64_t: the id of the thread that each capability would run next. Works during a collection.
GArray *thread_lister_next_to_run(ThreadLister *lister, const Runtime *runtime);
