// One way of taking snapshots. Each kind starts its own structure with this one.
#pragma once

#include "capture/capture_queue.h"
#include "capture/target.h"

#include "runtime_facts.h"

// Longer than any CPU takes from stamping a record to publishing it.
#define ORDERING_DELAY (2 * MILLISECOND)

typedef struct Backend Backend;

struct Backend {
    const char *name;
    // On the sampling thread: waits briefly, and queues what is new. The last call queues all.
    void (*poll)(Backend *backend, CaptureQueue *queue, bool is_last);
    void (*set_enabled)(Backend *backend, bool enabled);
    uint64_t (*lost)(const Backend *backend, uint32_t trigger);
    void (*note_runtime)(Backend *backend, pid_t pid, const RuntimeFacts *facts);
    void (*destroy)(Backend *backend);
};
