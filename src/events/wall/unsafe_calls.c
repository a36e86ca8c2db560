#include "events/wall/unsafe_calls.h"

#include "base/clock.h"
#include "process/sleeper.h"
#include "rts/thread_stack.h"

#define SHORTEST_SCAN_INTERVAL (50 * MILLISECOND)

struct UnsafeCalls {
    pid_t pid;
    int directory;
    uint64_t main_stack_top;
    GHashTable *os_threads; // ProcEntry by thread pointer; the main thread is also under 0
    uint64_t next_scan;
};

UnsafeCalls *unsafe_calls_create(pid_t pid) {
    auto_fd directory = procfs_open(pid);
    ProcessStat status = {0};
    procfs_stat(directory, &status);
    UnsafeCalls *calls = g_new(UnsafeCalls, 1);
    *calls = (UnsafeCalls){pid, procfs_open_main_thread(pid), status.stack_start,
                           g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return calls;
}

void unsafe_calls_destroy(UnsafeCalls *calls) {
    fd_close(&calls->directory);
    g_hash_table_unref(calls->os_threads);
    g_free(calls);
}

static void scan_os_threads(UnsafeCalls *calls) {
    uint64_t started = clock_now();
    g_hash_table_remove_all(calls->os_threads);
    g_autoptr(GArray) entries = procfs_list_threads(calls->directory);
    for (guint i = 0; i < entries->len; i++) {
        const ProcEntry *entry = &g_array_index(entries, ProcEntry, i);
        uint64_t pointer = thread_pointer_of(entry->id);
        if (pointer)
            g_hash_table_insert(calls->os_threads, as_key(pointer),
                                g_memdup2(entry, sizeof *entry));
        if (entry->id == calls->pid)
            g_hash_table_insert(calls->os_threads, NULL, g_memdup2(entry, sizeof *entry));
    }
    calls->next_scan = clock_now() + MAX(SHORTEST_SCAN_INTERVAL, 50 * (clock_now() - started));
}

// Returns its directory, or -1. A new thread may have the thread pointer of one that has exited.
static int open_os_thread(UnsafeCalls *calls, uint64_t thread_pointer, pid_t *tid) {
    for (;; scan_os_threads(calls)) {
        const ProcEntry *entry = g_hash_table_lookup(calls->os_threads, as_key(thread_pointer));
        int directory = entry ? procfs_open_thread(calls->directory, *entry) : -1;
        *tid = entry ? entry->id : 0;
        if (directory >= 0 || clock_until(calls->next_scan) > 0)
            return directory;
    }
}

// The Haskell stack pointer is in a register, which /proc does not show. Unwinding recovers it if
// any C function on the way has saved that register. Else the one that the thread saved when it
// last stopped is the best that there is.
Snapshot *unsafe_calls_capture(UnsafeCalls *calls, Capturer *capturer, const ObjectReader *reader,
                               const HaskellThread *thread) {
    CapabilityOwner owner = capability_owner(reader->runtime, reader->memory, thread->capability);
    pid_t tid = 0;
    auto_fd directory = owner.task ? open_os_thread(calls, owner.thread_pointer, &tid) : -1;
    Sleeper sleeper;
    if (directory < 0 || !sleeper_read(directory, &sleeper) || sleeper.call < 0)
        return NULL;
    StoppedThread stopped = {
        calls->pid, tid, sleeper_registers(&sleeper, tid), calls->main_stack_top, {owner.task}};
    stopped.registers.general.values[STG_SP] = thread_stack_bounds(reader, thread).sp;
    g_autofree Snapshot *snapshot = capturer_take_os_thread(capturer, reader->memory, &stopped);
    bool is_in_call = snapshot->thread_count > 0 && snapshot->threads[0].id == thread->id &&
                      snapshot->threads[0].is_running;
    return is_in_call && !sleeper_has_run(&sleeper, directory) ? g_steal_pointer(&snapshot) : NULL;
}
