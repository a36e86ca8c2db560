// Every Haskell thread of a program at one instant, with its named stack.
#pragma once

#include "names/symbolizer.h"
#include "rts/threads.h"

typedef struct {
    uint64_t id;
    Text label;
    uint32_t capability;
    uint32_t os_thread; // 0 unless it runs, or is in a foreign call
    ThreadState state;
    uint64_t waits_for; // as in HaskellThread
    StackStatus status;
    const Location **stack; // root first
    size_t depth;
} DumpedThread;

typedef struct {
    Symbolizer *symbolizer; // owns the locations
    SampledProcess process;
    GArray *threads; // by id
    uint64_t pause;  // for how long the program was stopped
} ThreadDump;

typedef struct {
    SymbolSources symbols;
    size_t max_stack;   // 0 for the default
    uint64_t max_pause; // likewise
} DumpOptions;

// Of the core dump at `core_path`, or if that is NULL of the running process, which is stopped for
// as long as it takes to copy its stacks.
ThreadDump *thread_dump_take(pid_t pid, const char *core_path, const DumpOptions *options,
                             GError **error);
void thread_dump_destroy(ThreadDump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadDump, thread_dump_destroy)
