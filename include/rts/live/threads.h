// The Haskell threads of a process, and what each waits for.
#pragma once

#include "rts/live/haskell_thread.h"
#include "rts/live/runtime.h"

#define MAX_LISTED_THREADS 10000000

// Threads that have finished are listed until a collection finds them unreachable.
typedef struct {
    uint64_t all;
    uint64_t old; // those of them that have been through a collection
} FinishedThreads;

// Appends the unfinished threads. False if a collection was seen to be moving them.
bool threads_list(const Runtime *runtime, const Memory *memory, GArray *threads);

// New threads, and those that have just been promoted, come first in their generation's list.
// Thousands that were forked in one burst would make every listing slow until the next collections,
// so only this many of each list count as recent.
#define RECENT_YOUNG_THREADS 512
#define RECENT_OLD_THREADS 64

// How to list the threads of a program that runs on.
typedef struct {
    bool only_recent;
    // For each thread, the moment that it has been appended. `cached` still has what was read.
    // `place` counts the unfinished threads of its list.
    void (*visit)(void *context, const Memory *cached, const HaskellThread *thread, size_t place,
                  bool is_recent);
    void *context;
    const GArray *other_heads; // words that may start further lists; or NULL
    FinishedThreads finished;  // the result
} ThreadWalk;

bool threads_walk(const Runtime *runtime, const Memory *memory, GArray *threads, ThreadWalk *walk);
// Sets the spare lists, if the runtime has the non-moving collector.
void threads_find_spare_lists(Runtime *runtime, const Memory *memory);
// False unless an unfinished thread lies at `tso`.
bool thread_read(const Runtime *runtime, const Memory *memory, uint64_t tso, HaskellThread *out);
// Reads a listed thread again. False if it has moved or finished since.
bool thread_refresh(const Runtime *runtime, const Memory *memory, HaskellThread *thread);
const char *thread_state_name(ThreadState state);

static inline bool thread_is_blocked(const HaskellThread *thread) {
    return thread->state != THREAD_RUNNING && thread->state != THREAD_RUNNABLE &&
           thread->state != THREAD_FOREIGN;
}

// The OS thread that has a capability.
typedef struct {
    uint64_t task;           // 0 if none has
    uint64_t thread_pointer; // 0 in the runtime without threads, where it is the main thread
} CapabilityOwner;

CapabilityOwner capability_owner(const Runtime *runtime, const Memory *memory, uint64_t capability);
// Likewise the OS thread that makes a thread's safe foreign call.
CapabilityOwner foreign_call_owner(const Runtime *runtime, const Memory *memory,
                                   const HaskellThread *thread);
// Reads the thread that it runs, or else the next in its queue. False if there is neither.
bool capability_read_thread(const Runtime *runtime, const Memory *memory, uint64_t capability,
                            HaskellThread *out, bool *is_current);
// Whether it runs a Haskell thread, be that in an unsafe foreign call.
bool capability_runs_thread(const Memory *memory, uint64_t capability);
