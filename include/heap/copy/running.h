// The Haskell threads that were running when their process was stopped. Their stack pointers and
// their newest values are in registers, where the heap does not show them.
#pragma once

#include "process/pause.h"
#include "rts/live/runtime.h"

typedef struct {
    uint64_t tso;
    uint64_t sp;
    uint64_t pc;
    GArray *words; // any of which may be a pointer to a closure
} RunningThread;

typedef struct {
    GArray *threads;      // of RunningThread, or NULL
    bool has_lost_thread; // the registers of one were found nowhere
} RunningThreads;

// False if a collection is under way. Also, unless it `insists`, if some thread's registers are not
// as Haskell code keeps them.
bool running_threads_find(const Runtime *runtime, const Pause *pause, bool insists,
                          RunningThreads *out);
void running_threads_clear(RunningThreads *running);
// NULL if that thread was not running.
const RunningThread *running_threads_lookup(const RunningThreads *running, uint64_t tso);
