// Stops the threads of a process, so that its memory can be copied as it is at one instant.
#pragma once

#include "base/clock.h"
#include "base/memory.h"
#include "process/pause_guide.h"
#include "process/paused_thread.h"

#include <stdatomic.h>
#include <sys/types.h>

#define DEFAULT_MAX_PAUSE SECOND

typedef struct {
    const GArray *threads; // of PausedThread
    Memory memory;
    uint64_t deadline; // when the process is let go, whether or not the copy is done
    atomic_bool is_over;
} Pause;

// Once this is true the copy is of no use, and should return.
static inline bool pause_is_over(const Pause *pause) {
    return atomic_load_explicit(&pause->is_over, memory_order_relaxed);
}

// Runs on the caller's thread. If the process did not keep still it is called again, and must
// then start afresh.
typedef void PauseCopy(const Pause *pause, void *context);

typedef enum {
    PAUSE_DONE,
    PAUSE_OVER_BUDGET,
    PAUSE_GONE,    // the process has exited, or runs another program
    PAUSE_REFUSED, // we may not trace it, or a debugger does
} PauseOutcome;

// Keeps the process stopped for at most `budget`, and sets `*length` to how long it was. Any
// outcome but PAUSE_DONE sets `error`, and what was copied must then be thrown away.
// `guide` may be NULL.
PauseOutcome pause_process(pid_t pid, const PauseGuide *guide, uint64_t budget, PauseCopy *copy,
                           void *context, uint64_t *length, GError **error);
