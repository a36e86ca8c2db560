// Every Haskell thread of a program at one instant, with its named stack.
#pragma once

#include "capture/target.h"
#include "names/symbolizer.h"
#include "process/stuck_child.h"
#include "rts/live/pending_collection.h"
#include "rts/live/wait_queues.h"

// For how long a child on a full pipe is watched.
#define STUCK_TIME (500 * MILLISECOND)

typedef struct {
    uint64_t id;
    Text label;
    uint32_t capability;
    uint32_t os_thread; // 0 unless it runs, or is in a foreign call
    ThreadState state;
    Text peer;              // that it waits for; NULL if there is none, or it is not known
    const WaitQueue *queue; // of the lock that it waits for, or NULL
    uint64_t awaited;       // the id of that lock's holder, or of the thread it throws to; or 0
    bool is_idle_manager;
    bool is_doomed; // it runs a transaction that will have to start again
    StackStatus status;
    const Location **stack; // root first
    size_t depth;
} DumpedThread;

typedef struct {
    Symbolizer *symbolizer; // owns the locations
    GHashTable *queues;     // owns those
    SampledProcess process;
    GArray *threads;          // by id
    uint64_t without_callers; // for how many of them none were inferred, to shorten the pause
    FinishedThreads finished;
    PendingCollection pending;
    StuckChild stuck_child;
    uint64_t pause; // for how long the program was stopped
} ThreadDump;

typedef struct {
    SymbolSources symbols;
    CaptureOptions capture; // its max_stack is 0 for the default
    uint64_t max_pause;     // likewise
} DumpOptions;

// Of the core dump at `core_path`, or if that is NULL of the running process, which is stopped for
// as long as it takes to copy its stacks.
ThreadDump *thread_dump_take(pid_t pid, const char *core_path, const DumpOptions *options,
                             GError **error);
void thread_dump_destroy(ThreadDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadDump, thread_dump_destroy)

// NULL if there is none of that id.
const DumpedThread *thread_dump_find(const ThreadDump *dump, uint64_t id);

static inline Sample dumped_thread_sample(const DumpedThread *thread) {
    return (Sample){.stack = thread->stack, .depth = thread->depth};
}
