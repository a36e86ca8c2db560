// The MVars, TVars and black holes that threads wait for at one moment, and who holds each.
#pragma once

#include "rts/closure_reader.h"
#include "rts/live/threads.h"

// Why a thread is taken to hold a lock, weakest first. Only a black hole records its owner.
typedef enum {
    HOLDER_UNKNOWN,
    HOLDER_MENTIONS,  // it waited for a lock earlier, and has this MVar on its stack
    HOLDER_MAY_GUARD, // as HOLDER_GUARDS, but it runs, so what we read of its stack may be old
    HOLDER_WAS_GIVEN, // it has been woken on its way into withMVar, and has yet to run
    HOLDER_GUARDS,    // it is under an exception handler that has the MVar, as withMVar's does
    HOLDER_OWNS,
} HolderEvidence;

typedef struct {
    uint64_t lock;    // as in HaskellThread
    ThreadState kind; // that of its waiters
    uint32_t length;
    bool has_masked_waiter;
    HolderEvidence evidence;
    uint64_t holder;   // a thread's id; 0 if there is no evidence, or as much for several
    bool holder_waits; // for another lock
} WaitQueue;

// Of WaitQueue by `lock`, from an array of HaskellThread.
GHashTable *wait_queues_create(const GArray *threads);
// NULL unless the thread waits for a lock.
const WaitQueue *wait_queue_of(GHashTable *queues, const HaskellThread *thread);
// Looks for the holders of MVars on the stacks of at most `limit` threads, the likeliest first.
// `former_waiters` is a set of thread ids, or NULL.
void wait_queues_find_holders(GHashTable *queues, const Runtime *runtime, const Memory *memory,
                              const GArray *threads, GHashTable *former_waiters, size_t limit);
