// Snapshots on their way from the sampling thread to the main one.
#pragma once

#include "process/code_map.h"
#include "process/process.h"

#include "snapshot.h"

// A snapshot, with the process and the mappings that it was taken under. Counted.
typedef struct Capture {
    Snapshot *snapshot;
    Process *process;
    CodeMap *map;
    struct Capture *next; // in the queue
} Capture;

// Takes over `snapshot`, and adds references to the rest.
Capture *capture_create(Snapshot *snapshot, Process *process, CodeMap *map);
// Tells of a process that may be idle, and so never sampled.
Capture *capture_create_announcement(Process *process, CodeMap *map);
Capture *capture_ref(Capture *capture);
void capture_destroy(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_destroy)

typedef struct CaptureQueue CaptureQueue;

CaptureQueue *capture_queue_create(void);
void capture_queue_destroy(CaptureQueue *queue);
// When the queue is full, the capture is destroyed and counted as lost.
void capture_queue_push(CaptureQueue *queue, Capture *capture);
// NULL if it is empty.
Capture *capture_queue_pop(CaptureQueue *queue);
size_t capture_queue_bytes(const CaptureQueue *queue);
uint64_t capture_queue_lost(const CaptureQueue *queue, uint32_t trigger);
