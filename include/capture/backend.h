// One way of taking snapshots. Each kind starts its own structure with this one.
#pragma once

#include "capture/capture_queue.h"
#include "capture/target.h"

#include "runtime_facts.h"

typedef struct Backend Backend;

typedef enum {
    POLL_USUAL,
    POLL_EAGER, // hardly waits
    POLL_LAST,  // does not wait, and queues all
} PollMode;

struct Backend {
    const char *name;
    // On the sampling thread: waits a little, and queues what is new. Returns the time up to which
    // every snapshot has been queued.
    uint64_t (*poll)(Backend *backend, CaptureQueue *queue, PollMode mode);
    void (*set_enabled)(Backend *backend, bool enabled);
    uint64_t (*lost)(const Backend *backend, uint32_t trigger);
    void (*note_runtime)(Backend *backend, pid_t pid, const RuntimeFacts *facts);
    void (*destroy)(Backend *backend);
};
