// The target's processes and threads as /proc shows them, and which threads are due a sample.
#pragma once

#include "capture/capture_queue.h"
#include "capture/target.h"

#include "capture_state.h"

typedef struct {
    pid_t pid;
    int directory; // of its main thread
    bool waits_for_exec;
    Process *process;
    CodeMap *map;
    uint64_t map_time;
    bool map_is_settled;
    uint64_t announced_map;
    uint64_t main_stack_top; // with `executable`, changes at an exec
    ino_t executable;
    GHashTable *threads;
    RuntimeFacts *facts; // or NULL
} ScannedProcess;

typedef struct {
    pid_t tid;
    ScannedProcess *owner;
    int directory;
    uint64_t cpu_time;
    int64_t credit; // CPU time that no sample accounts for yet
    KnownThread known;
} ScannedThread;

typedef struct ThreadScanner ThreadScanner;

ThreadScanner *thread_scanner_create(const Target *target);
void thread_scanner_destroy(ThreadScanner *scanner);

// Looks for new threads and children now and then, and announces what has changed.
void thread_scanner_refresh(ThreadScanner *scanner, CaptureQueue *queue);
// Keeps a copy, if the process is still there.
void thread_scanner_note_runtime(ThreadScanner *scanner, pid_t pid, const RuntimeFacts *facts);
// The running threads that have used `period` since their last sample. Valid until the next call.
GPtrArray *thread_scanner_due(ThreadScanner *scanner, uint64_t period);
// Brings the identity and mappings up to date. `address` is where a thread is stopped, or 0.
// False if the process is not to be sampled.
bool scanned_process_update(ScannedProcess *process, uint64_t address);
