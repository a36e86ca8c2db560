#include "capture/thread_scanner.h"

#include "base/clock.h"
#include "process/descendants.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <unistd.h>

#define RESCAN_INTERVAL (20 * MILLISECOND)
#define MAP_LIFETIME SECOND
#define SHORTEST_MAP_LIFETIME (20 * MILLISECOND)
// The kernel updates a running thread's CPU time only at its own ticks.
#define LONGEST_KERNEL_TICK (10 * MILLISECOND)
#define MAX_CREDIT_PERIODS 8

struct ThreadScanner {
    GHashTable *processes;
    GHashTable *seen; // every process on the machine at the last scan
    bool follows_children;
    bool adopts_orphans; // those of a launched command become our own children
    uint64_t latest_id;
    bool may_have_children;
    uint64_t next_rescan;
};

static void thread_destroy(void *thread) {
    fd_close(&((ScannedThread *)thread)->directory);
    g_free(thread);
}

static void process_destroy(void *pointer) {
    ScannedProcess *process = pointer;
    fd_close(&process->directory);
    process_unref(process->process);
    code_map_unref(process->map);
    g_hash_table_unref(process->threads);
    g_free(process->facts);
    g_free(process);
}

static ScannedProcess *add_process(ThreadScanner *scanner, pid_t pid) {
    ScannedProcess *process = g_new0(ScannedProcess, 1);
    process->pid = pid;
    process->directory = procfs_open_main_thread(pid);
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy);
    g_hash_table_insert(scanner->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static uint64_t read_cpu_time(int thread_directory) {
    g_autofree char *figures = procfs_read(thread_directory, "schedstat", NULL);
    return figures ? g_ascii_strtoull(figures, NULL, 10) : 0;
}

// Returns false once the process is gone.
static bool rescan_process(ScannedProcess *process) {
    g_autoptr(GArray) entries = procfs_list_threads(process->directory);
    for (guint i = 0; i < entries->len; i++) {
        ProcEntry entry = g_array_index(entries, ProcEntry, i);
        if (!g_hash_table_contains(process->threads, GINT_TO_POINTER(entry.id))) {
            ScannedThread *thread = g_new(ScannedThread, 1);
            *thread =
                (ScannedThread){entry.id, process, procfs_open_thread(process->directory, entry)};
            thread->cpu_time = read_cpu_time(thread->directory);
            g_hash_table_insert(process->threads, GINT_TO_POINTER(entry.id), thread);
        }
    }
    return entries->len > 0;
}

static gboolean is_gone_after_rescan(void *pid, void *process, void *unused) {
    return !rescan_process(process);
}

static bool is_child(const ThreadScanner *scanner, pid_t pid) {
    pid_t parent = process_parent(pid);
    return !g_hash_table_contains(scanner->processes, GINT_TO_POINTER(pid)) &&
           (g_hash_table_contains(scanner->processes, GINT_TO_POINTER(parent)) ||
            (scanner->adopts_orphans && parent == getpid())) &&
           process_may_be_followed(pid);
}

static void adopt_new_children(ThreadScanner *scanner) {
    g_autoptr(GHashTable) earlier = scanner->seen;
    scanner->seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) entries = procfs_list_processes();
    for (guint i = 0; i < entries->len; i++) {
        pid_t pid = g_array_index(entries, ProcEntry, i).id;
        g_hash_table_add(scanner->seen, GINT_TO_POINTER(pid));
        if (earlier && !g_hash_table_contains(earlier, GINT_TO_POINTER(pid)) &&
            is_child(scanner, pid))
            add_process(scanner, pid);
    }
}

// The load average ends in the latest id that was given to a process or a thread.
static bool has_any_thread_begun(ThreadScanner *scanner) {
    g_autofree char *load = procfs_read(AT_FDCWD, "/proc/loadavg", NULL);
    const char *last = load ? strrchr(load, ' ') : NULL;
    uint64_t earlier = scanner->latest_id;
    scanner->latest_id = last ? g_ascii_strtoull(last, NULL, 10) : 0;
    bool has_begun = scanner->latest_id != earlier || scanner->latest_id == 0;
    scanner->may_have_children |= has_begun;
    return has_begun;
}

static void rescan(ThreadScanner *scanner) {
    has_any_thread_begun(scanner);
    if (scanner->may_have_children && scanner->follows_children)
        adopt_new_children(scanner);
    scanner->may_have_children = false;
    g_hash_table_foreach_remove(scanner->processes, is_gone_after_rescan, NULL);
    scanner->next_rescan = clock_now() + RESCAN_INTERVAL;
}

ThreadScanner *thread_scanner_create(const Target *target) {
    ThreadScanner *scanner = g_new0(ThreadScanner, 1);
    scanner->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
    for (size_t i = 0; i < target->pid_count; i++)
        add_process(scanner, target->pids[i])->waits_for_exec = target->kind == TARGET_COMMAND;
    scanner->follows_children = !target->no_children;
    scanner->adopts_orphans = target->kind == TARGET_COMMAND;
    rescan(scanner);
    if (scanner->follows_children && target->kind == TARGET_PROCESSES) {
        g_autoptr(GArray) descendants = process_descendants(target->pids, target->pid_count);
        for (guint i = 0; i < descendants->len; i++)
            rescan_process(add_process(scanner, g_array_index(descendants, pid_t, i)));
    }
    return scanner;
}

void thread_scanner_destroy(ThreadScanner *scanner) {
    g_hash_table_unref(scanner->processes);
    g_clear_pointer(&scanner->seen, g_hash_table_unref);
    g_free(scanner);
}

// A thread that /proc calls running may only be waiting for a CPU, so it gets one sample for each
// period of CPU time that it has used. The kernel reports that time late, so a thread may be a
// little ahead in samples: a brief one would otherwise be gone before it had any.
static bool take_turn(ScannedThread *thread, uint64_t period) {
    uint64_t cpu_time = read_cpu_time(thread->directory);
    int64_t most = (int64_t)(MAX_CREDIT_PERIODS * period + LONGEST_KERNEL_TICK);
    thread->credit = MIN(thread->credit + (int64_t)(cpu_time - thread->cpu_time), most);
    thread->cpu_time = cpu_time;
    bool is_accounted = cpu_time > 0;
    if (is_accounted && thread->credit + (int64_t)(period + LONGEST_KERNEL_TICK / 2) <= 0)
        return false;
    thread->credit -= is_accounted ? (int64_t)period : 0;
    return true;
}

void thread_scanner_refresh(ThreadScanner *scanner, CaptureQueue *queue) {
    if (clock_until(scanner->next_rescan) > 0)
        return;
    rescan(scanner);
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, scanner->processes);
    for (ScannedProcess *process; g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        if (!scanned_process_update(process, 0) || process->announced_map == process->map->serial)
            continue;
        process->announced_map = process->map->serial;
        capture_queue_push(queue, capture_create_announcement(process->process, process->map));
    }
}

GPtrArray *thread_scanner_due(ThreadScanner *scanner, uint64_t period) {
    // Some threads, such as the non-moving collector's, live for only a few milliseconds.
    if (has_any_thread_begun(scanner))
        g_hash_table_foreach_remove(scanner->processes, is_gone_after_rescan, NULL);
    GPtrArray *due = g_ptr_array_new();
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, scanner->processes);
    for (ScannedProcess *process; g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        GHashTableIter threads;
        g_hash_table_iter_init(&threads, process->threads);
        for (ScannedThread *thread; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
            ProcessStat status;
            if (!procfs_stat(thread->directory, &status))
                g_hash_table_iter_remove(&threads);
            else if (status.state == 'R' && take_turn(thread, period))
                g_ptr_array_add(due, thread);
        }
    }
    return due;
}

bool scanned_process_update(ScannedProcess *process, uint64_t address) {
    ProcessStat status;
    struct stat executable = {0};
    auto_fd directory = procfs_open(process->pid);
    if (!procfs_stat(directory, &status) || status.stack_start == 0 ||
        (process->waits_for_exec && !status.has_execed))
        return false;
    fstatat(directory, "exe", &executable, 0);
    if (!process->process || status.stack_start != process->main_stack_top ||
        executable.st_ino != process->executable) {
        process_unref(process->process);
        process->process = process_create(process->pid, NULL);
        process->main_stack_top = status.stack_start;
        process->executable = executable.st_ino;
        g_clear_pointer(&process->map, code_map_unref);
    }
    // A young process may still be loading its libraries.
    uint64_t age = clock_now() - process->map_time;
    bool is_doubtful = !process->map_is_settled ||
                       (process->map && address && !code_map_find(process->map, address));
    if (process->map && age < (is_doubtful ? SHORTEST_MAP_LIFETIME : MAP_LIFETIME))
        return true;
    g_autoptr(CodeMap) map = code_map_read(process->pid);
    process->map_is_settled = map && process->map && code_map_equal(map, process->map);
    if (map && !process->map_is_settled) {
        code_map_unref(process->map);
        process->map = g_steal_pointer(&map);
    }
    process->map_time = clock_now();
    return process->map;
}

void thread_scanner_note_runtime(ThreadScanner *scanner, pid_t pid, const RuntimeFacts *facts) {
    ScannedProcess *process = g_hash_table_lookup(scanner->processes, GINT_TO_POINTER(pid));
    if (!process)
        return;
    g_free(process->facts);
    process->facts = g_memdup2(facts, sizeof *facts);
}
