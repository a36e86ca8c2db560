// One Haskell thread, as it was when it was read.
#pragma once

#include "base/base.h"

typedef enum {
    THREAD_RUNNING,
    THREAD_RUNNABLE,
    THREAD_MVAR,
    THREAD_STM,
    THREAD_BLACK_HOLE,
    THREAD_IO,
    THREAD_DELAY,
    THREAD_FOREIGN,
    THREAD_THROW_TO,
    THREAD_UNKNOWN, // blocked, for a reason that this runtime numbers in a way we do not know
    THREAD_STATE_COUNT,
} ThreadState;

typedef struct {
    uint64_t id;
    uint64_t tso;
    uint64_t capability;
    ThreadState state;
    bool is_masked;  // against asynchronous exceptions, as it is on its way into withMVar
    bool is_bound;   // to an OS thread, as the main thread is
    bool is_manager; // an I/O or timer manager; only a listing can tell
    // The address of the MVar or black hole that it waits for, or of the last TVar that it read
    // before it retried; or 0. A collection may move the object.
    uint64_t lock;
    uint64_t other_thread; // the id of a black hole's owner or of a throw's target, or 0
} HaskellThread;
