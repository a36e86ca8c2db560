// Tells a stop which OS threads can run Haskell code, and when no collection is under way.
#pragma once

#include "process/pause_guide.h"
#include "rts/live/runtime.h"

typedef enum {
    STOP_AT_ONCE,
    STOP_BETWEEN_COLLECTIONS,
    // As a collection ends, or while no thread runs. No register then holds any part of the heap.
    STOP_AT_REST,
} StopMoment;

typedef struct {
    PauseGuide guide;
    const Runtime *runtime;
    Memory memory;
    StopMoment moment;
    int64_t task_slot; // where a thread keeps its Task, from its descriptor; 0 if that is not known
} RuntimeGuide;

// `runtime` must outlive the guide.
void runtime_guide_init(RuntimeGuide *guide, pid_t pid, const Runtime *runtime, StopMoment moment);
