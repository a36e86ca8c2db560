#include "events/wall/owners.h"

#include "base/clock.h"

#define SHORTEST_SCAN_INTERVAL (50 * MILLISECOND)
#define MAX_REMEMBERED_THREADS 10000

struct Owners {
    pid_t pid;
    int directory;
    uint64_t main_stack_top;
    GHashTable *os_threads; // ProcEntry by thread pointer; the main thread is also under 0
    uint64_t next_scan;
    GHashTable *delays; // by thread id, as of the last reading
};

Owners *owners_create(pid_t pid) {
    auto_fd directory = procfs_open(pid);
    ProcessStat status = {0};
    procfs_stat(directory, &status);
    Owners *owners = g_new(Owners, 1);
    *owners = (Owners){pid, procfs_open_main_thread(pid), status.stack_start,
                       g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .delays = g_hash_table_new(NULL, NULL)};
    return owners;
}

void owners_destroy(Owners *owners) {
    fd_close(&owners->directory);
    g_hash_table_unref(owners->os_threads);
    g_hash_table_unref(owners->delays);
    g_free(owners);
}

static void scan_os_threads(Owners *owners) {
    uint64_t started = clock_now();
    g_hash_table_remove_all(owners->os_threads);
    g_autoptr(GArray) entries = procfs_list_threads(owners->directory);
    for (guint i = 0; i < entries->len; i++) {
        const ProcEntry *entry = &g_array_index(entries, ProcEntry, i);
        uint64_t pointer = thread_pointer_of(entry->id);
        if (pointer)
            g_hash_table_insert(owners->os_threads, as_key(pointer),
                                g_memdup2(entry, sizeof *entry));
        if (entry->id == owners->pid)
            g_hash_table_insert(owners->os_threads, NULL, g_memdup2(entry, sizeof *entry));
    }
    owners->next_scan = clock_now() + MAX(SHORTEST_SCAN_INTERVAL, 50 * (clock_now() - started));
}

// Returns its directory, or -1. A new thread may have the thread pointer of one that has exited.
static int open_os_thread(Owners *owners, uint64_t thread_pointer, pid_t *tid) {
    for (;; scan_os_threads(owners)) {
        const ProcEntry *entry = g_hash_table_lookup(owners->os_threads, as_key(thread_pointer));
        int directory = entry ? procfs_open_thread(owners->directory, *entry) : -1;
        *tid = entry ? entry->id : 0;
        if (directory >= 0 || clock_until(owners->next_scan) > 0)
            return directory;
    }
}

// The file has the thread's time on a CPU, its time in the queue for one, and how often it ran.
uint64_t owners_take_delay(Owners *owners, CapabilityOwner owner) {
    pid_t tid = 0;
    auto_fd directory = owner.task ? open_os_thread(owners, owner.thread_pointer, &tid) : -1;
    g_autofree char *figures = procfs_read(directory, "schedstat", NULL);
    const char *second = figures ? strchr(figures, ' ') : NULL;
    if (!second)
        return 0;
    uint64_t delay = g_ascii_strtoull(second, NULL, 10);
    uint64_t earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(owners->delays, GINT_TO_POINTER(tid)));
    if (g_hash_table_size(owners->delays) > MAX_REMEMBERED_THREADS)
        g_hash_table_remove_all(owners->delays);
    g_hash_table_insert(owners->delays, GINT_TO_POINTER(tid), as_key(delay));
    return delay - MIN(earlier, delay);
}

bool owners_read_call(Owners *owners, CapabilityOwner owner, Sleeper *out) {
    auto_fd directory = owner.task ? open_os_thread(owners, owner.thread_pointer, &(pid_t){0}) : -1;
    return sleeper_read_call(directory, out);
}

// The Haskell stack pointer is in a register, which /proc does not show. Unwinding recovers it if
// any C function on the way has saved that register. Else the one that the thread saved when it
// last stopped is the best that there is.
Snapshot *owners_capture_call(Owners *owners, Capturer *capturer, const Runtime *runtime,
                              const Memory *memory, const HaskellThread *thread) {
    CapabilityOwner owner = capability_owner(runtime, memory, thread->capability);
    pid_t tid = 0;
    auto_fd directory = owner.task ? open_os_thread(owners, owner.thread_pointer, &tid) : -1;
    Sleeper sleeper;
    if (directory < 0 || !sleeper_read(directory, &sleeper) || sleeper.call < 0)
        return NULL;
    StoppedThread stopped = {
        owners->pid, tid, sleeper_registers(&sleeper, tid), owners->main_stack_top, {owner.task}};
    stopped.registers.general.values[STG_SP] =
        thread_top_chunk(&(ClosureReader){&runtime->file.layout, memory}, thread->tso).sp;
    g_autofree Snapshot *snapshot = capturer_take_os_thread(capturer, memory, &stopped);
    bool is_in_call = snapshot->thread_count > 0 && snapshot->threads[0].id == thread->id &&
                      snapshot->threads[0].is_running;
    return is_in_call && !sleeper_has_run(&sleeper, directory) ? g_steal_pointer(&snapshot) : NULL;
}
