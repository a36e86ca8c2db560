// What a wall profile tells of locks, of STM transactions, and of the number of threads.
#pragma once

#include "analysis/threads/place_totals.h"
#include "analysis/threads/thread_growth.h"

typedef enum { LOCK_MVAR, LOCK_TVAR, LOCK_BLACK_HOLE, LOCK_KIND_COUNT } LockKind;

// A collection moves locks, so one cannot be followed through a recording. All those of one kind
// whose waiters are mostly in one function count as one.
typedef struct {
    LockKind kind;
    uint64_t waiting_time; // of all its waiters together
    uint64_t held_time;    // while it had waiters and a holder was seen
    double mean_queue;     // while it had waiters
    uint64_t longest_queue;
    uint64_t threads; // how many were seen to wait
    LockPlace waiter;
    LockPlace holder;
    // Threads queue for it for much of the time, and take turns to hold it. Idle workers that wait
    // for a job queue too, but nobody holds what they wait for.
    bool is_convoy;
} Lock;

typedef struct {
    LockPlace place;
    uint64_t time;        // that threads ran in it
    uint64_t doomed_time; // of that, after a TVar that it had read had changed
    bool is_starved;      // most of its time is doomed, and that is much of the recording
} Transaction;

typedef struct {
    GArray *locks;        // those that had several waiters or a holder, the most waited for first
    GArray *transactions; // the most doomed time first
    ThreadGrowth threads;
    uint64_t duration;
} Locks;

// Uses the wall event, whichever the source has chosen. All is empty if there is none. Its texts
// belong to the recording.
Locks *locks_of(const Source *source);
void locks_destroy(Locks *locks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locks, locks_destroy)

// "MVar", "TVar" or "black hole".
const char *lock_kind_name(LockKind kind);
