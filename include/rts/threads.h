// The Haskell threads of a process, and what each waits for.
#pragma once

#include "rts/runtime.h"

#define MAX_LISTED_THREADS 10000000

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
    THREAD_STATE_COUNT,
} ThreadState;

typedef struct {
    uint64_t id;
    uint64_t tso;
    uint64_t capability;
    ThreadState state;
    uint64_t waits_for; // an MVar's address; the id of a black hole's owner or a throw's target
} HaskellThread;

// Appends the unfinished threads. False if a collection was seen to be moving them.
bool threads_list(const Runtime *runtime, const Memory *memory, GArray *threads);
// The code of the innermost exception handler, if it is among the thread's top few frames; or 0.
uint64_t thread_top_handler(const Runtime *runtime, const Memory *memory,
                            const HaskellThread *thread);
const char *thread_state_name(ThreadState state);
