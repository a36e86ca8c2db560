#include "capture/capture_queue.h"

#include "capture/saved_chunks.h"

#include <stdatomic.h>

// Seconds' worth at 1 kHz: enough to ride out reading a large program's debug information.
#define MAX_QUEUED_BYTES (64 * MIB)

struct CaptureQueue {
    // Not a GAsyncQueue, whose links cost more to pass between threads than the snapshots do.
    GMutex lock;
    Capture *first;
    Capture *last;
    atomic_size_t bytes;
    atomic_uint_fast64_t lost[MAX_TRIGGERS];
};

Capture *capture_create(Snapshot *snapshot, Process *process, CodeMap *map) {
    Capture *capture = g_rc_box_new(Capture);
    *capture = (Capture){snapshot, process_ref(process), code_map_ref(map)};
    return capture;
}

Capture *capture_create_announcement(Process *process, CodeMap *map) {
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->size = sizeof *snapshot;
    snapshot->kind = SNAPSHOT_ANNOUNCEMENT;
    return capture_create(snapshot, process, map);
}

Capture *capture_ref(Capture *capture) {
    return g_rc_box_acquire(capture);
}

static void capture_clear(void *pointer) {
    Capture *capture = pointer;
    saved_chunk_unref(snapshot_saved_chunks(capture->snapshot));
    g_free(capture->snapshot);
    process_unref(capture->process);
    code_map_unref(capture->map);
}

void capture_destroy(Capture *capture) {
    if (capture)
        g_rc_box_release_full(capture, capture_clear);
}

CaptureQueue *capture_queue_create(void) {
    return g_new0(CaptureQueue, 1);
}

void capture_queue_destroy(CaptureQueue *queue) {
    while (queue && queue->first)
        capture_destroy(capture_queue_pop(queue));
    g_free(queue);
}

// Shared chunks take no room of their own, but their frames are walked again whenever the samples
// change from one stack to another. Counting a small part of them makes a reader that cannot keep
// up look as far behind as it is.
static size_t cost_of(const Capture *capture) {
    const SavedChunk *shared = snapshot_saved_chunks(capture->snapshot);
    return capture->snapshot->size + (shared ? shared->size_to_bottom / 128 : 0);
}

void capture_queue_push(CaptureQueue *queue, Capture *capture) {
    if (queue->bytes > MAX_QUEUED_BYTES) {
        const Snapshot *lost = capture->snapshot;
        queue->lost[lost->trigger] +=
            lost->flags & SNAPSHOT_IS_BATCH ? lost->weight : lost->kind == SNAPSHOT_SAMPLE;
        capture_destroy(capture);
        return;
    }
    queue->bytes += cost_of(capture);
    capture->next = NULL;
    g_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = capture;
    queue->last = capture;
    g_mutex_unlock(&queue->lock);
}

Capture *capture_queue_pop(CaptureQueue *queue) {
    g_mutex_lock(&queue->lock);
    Capture *capture = queue->first;
    queue->first = capture ? capture->next : NULL;
    g_mutex_unlock(&queue->lock);
    if (capture)
        queue->bytes -= cost_of(capture);
    return capture;
}

size_t capture_queue_bytes(const CaptureQueue *queue) {
    return queue->bytes;
}

uint64_t capture_queue_lost(const CaptureQueue *queue, uint32_t trigger) {
    return queue->lost[trigger];
}
