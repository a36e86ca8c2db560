#include "capture/capture_queue.h"

#include <stdatomic.h>

// Seconds' worth at 1 kHz: enough to ride out reading a large program's debug information.
#define MAX_QUEUED_BYTES (64 * MIB)

struct CaptureQueue {
    // Not a GAsyncQueue, whose links cost more to pass between threads than the snapshots do.
    GMutex lock;
    Capture *first;
    Capture *last;
    atomic_size_t bytes;
    atomic_uint_fast64_t lost;
    atomic_uint_fast64_t lost_markers;
};

Capture *capture_create(Snapshot *snapshot, Process *process, CodeMap *map) {
    Capture *capture = g_new(Capture, 1);
    *capture = (Capture){snapshot, process_ref(process), code_map_ref(map)};
    return capture;
}

Capture *capture_create_announcement(Process *process, CodeMap *map) {
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->size = sizeof *snapshot;
    snapshot->flags = SNAPSHOT_ANNOUNCEMENT;
    return capture_create(snapshot, process, map);
}

void capture_destroy(Capture *capture) {
    if (!capture)
        return;
    g_free(capture->snapshot);
    process_unref(capture->process);
    code_map_unref(capture->map);
    g_free(capture);
}

CaptureQueue *capture_queue_create(void) {
    return g_new0(CaptureQueue, 1);
}

void capture_queue_destroy(CaptureQueue *queue) {
    while (queue && queue->first)
        capture_destroy(capture_queue_pop(queue));
    g_free(queue);
}

void capture_queue_push(CaptureQueue *queue, Capture *capture) {
    if (queue->bytes > MAX_QUEUED_BYTES) {
        queue->lost += capture->snapshot->flags < SNAPSHOT_MARKER;
        queue->lost_markers +=
            (capture->snapshot->flags & (SNAPSHOT_MARKER | SNAPSHOT_MESSAGE)) != 0;
        capture_destroy(capture);
        return;
    }
    queue->bytes += capture->snapshot->size;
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
        queue->bytes -= capture->snapshot->size;
    return capture;
}

size_t capture_queue_bytes(const CaptureQueue *queue) {
    return queue->bytes;
}

uint64_t capture_queue_lost_markers(const CaptureQueue *queue) {
    return queue->lost_markers;
}

uint64_t capture_queue_lost(const CaptureQueue *queue) {
    return queue->lost;
}
