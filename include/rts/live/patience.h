// Threads and the heap cannot be read during a collection, or before the runtime has started. A
// stop that finds either ends at once and is tried again. This says for how long, or why not.
#pragma once

#include "process/process_source.h"
#include "rts/live/runtime.h"

typedef struct {
    const ProcessSource *source;
    const char *subject; // what is to be read, as in "the heap cannot be read"
    uint64_t start;
    uint64_t length;
    const atomic_bool *is_cancelled; // or NULL
} Patience;

// The number of capabilities can change, so do this for each copy.
bool patience_find_runtime(const Patience *patience, const RuntimeFile *file, Runtime *out,
                           GError **error);
// For after a collection was found under way. Sleeps for up to `longest` if there is hope.
bool patience_wait(const Patience *patience, uint64_t longest, GError **error);
