// The part of a dump that is done while the program is stopped. It only copies: no file is opened,
// and nothing is unwound or named.
#pragma once

#include "process/process_source.h"
#include "rts/live/pending_collection.h"
#include "rts/live/wait_queues.h"

#include "capture/target.h"
#include "snapshot.h"

typedef struct {
    uint8_t *packed;       // the snapshot of its saved stack: see copied_stack_snapshot
    uint64_t waiting_code; // see thread_waiting_code
    bool is_doomed;        // see transaction_is_doomed
    int descriptor;        // see thread_awaited_descriptor
} CopiedStack;

typedef struct {
    // Inputs.
    const ProcessSource *source;
    const Runtime *runtime;
    CaptureOptions
        capture; // a max_stack of 0 is the default, which shrinks once much has been copied
    uint64_t pending_variable; // see pending_collection_read

    bool is_listed;           // false if a collection was moving the threads
    GPtrArray *os_threads;    // of Snapshot
    GArray *threads;          // of HaskellThread
    GArray *stacks;           // of CopiedStack, one for each thread
    GHashTable *queues;       // see wait_queues_create
    uint64_t without_callers; // how many threads' continuations were not copied
    FinishedThreads finished;
    PendingCollection pending;
} ThreadCopy;

// A new one.
Snapshot *copied_stack_snapshot(const CopiedStack *stack);

// A PauseCopy, whose context is a ThreadCopy.
void thread_copy_take(const Pause *pause, void *context);
// Frees what was copied, and keeps the inputs.
void thread_copy_clear(ThreadCopy *copy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ThreadCopy, thread_copy_clear)
