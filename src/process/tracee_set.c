#include "process/tracee_set.h"

#include "base/clock.h"
#include "process/sleeper.h"
#include "process/suspension.h"
#include "process/tracee.h"

#include <errno.h>

// How long to wait for one thread before looking at why it has not stopped.
#define STOP_PATIENCE (2 * MILLISECOND)
// A process whose sleeping threads have woken in this many pauses would do so in every one.
#define MAX_DISTURBED_PAUSES 4

typedef struct {
    ProcEntry thread;
    Sleeper sleeper;
} WatchedThread;

struct TraceeSet {
    pid_t pid;
    int directory;
    GMutex lock;    // for `traced`, which only the tracer changes
    GArray *traced; // of ProcEntry
    GArray *watched;
    GArray *threads;
    GHashTable *restless; // the ids of threads that woke while they were watched
    unsigned disturbed_pauses;
};

TraceeSet *tracee_set_create(pid_t pid) {
    TraceeSet *set = g_new(TraceeSet, 1);
    *set = (TraceeSet){pid,
                       procfs_open_main_thread(pid),
                       .traced = g_array_new(false, false, sizeof(ProcEntry)),
                       g_array_new(false, false, sizeof(WatchedThread)),
                       g_array_new(false, false, sizeof(PausedThread)),
                       g_hash_table_new(NULL, NULL)};
    g_mutex_init(&set->lock);
    return set;
}

void tracee_set_destroy(TraceeSet *set) {
    if (!set)
        return;
    fd_close(&set->directory);
    g_mutex_clear(&set->lock);
    g_array_unref(set->traced);
    g_array_unref(set->watched);
    g_array_unref(set->threads);
    g_hash_table_unref(set->restless);
    g_free(set);
}

// As in /proc/PID/stat, where 'X' is dead.
static char state_of(const TraceeSet *set, ProcEntry thread) {
    auto_fd directory = procfs_open_thread(set->directory, thread);
    ProcessStat status = {.state = 'X'};
    procfs_stat(directory, &status);
    return status.state;
}

static void add_sleeper(TraceeSet *set, ProcEntry thread, const Sleeper *sleeper) {
    PausedThread paused = {thread.id, sleeper_registers(sleeper, thread.id)};
    g_array_append_val(set->threads, paused);
}

// A stop would start such a thread's timeout again, so it is left asleep.
static bool watch_if_timed(TraceeSet *set, ProcEntry thread) {
    WatchedThread watched = {thread};
    auto_fd directory = procfs_open_thread(set->directory, thread);
    if (set->disturbed_pauses >= MAX_DISTURBED_PAUSES ||
        g_hash_table_contains(set->restless, GINT_TO_POINTER(thread.id)) ||
        !sleeper_read(directory, &watched.sleeper) ||
        !sleeper_has_fragile_timeout(&watched.sleeper, directory))
        return false;
    g_array_append_val(set->watched, watched);
    add_sleeper(set, thread, &watched.sleeper);
    return true;
}

// A thread that is exiting cannot be traced, and need not be.
static int interrupt(TraceeSet *set, ProcEntry thread) {
    if (!tracee_interrupt(thread.id)) {
        int failure = errno;
        return failure == ESRCH || strchr("ZX", state_of(set, thread)) ? 0 : failure;
    }
    g_mutex_lock(&set->lock);
    g_array_append_val(set->traced, thread);
    g_mutex_unlock(&set->lock);
    return 0;
}

static int reason_to_give_up(uint64_t deadline) {
    return suspension_is_waiting() ? EINTR : clock_until(deadline) == 0 ? ETIMEDOUT : 0;
}

// A thread in an uninterruptible sleep, as in vfork or on a slow disk, may take any time to stop.
// It will do so before it runs the program again, which is as good.
static int await_stop(TraceeSet *set, ProcEntry thread, uint64_t deadline) {
    TraceeState state;
    while ((state = tracee_wait(thread.id, thread.id == set->pid, STOP_PATIENCE)) ==
           TRACEE_PENDING) {
        char kernel_state = state_of(set, thread);
        auto_fd directory = procfs_open_thread(set->directory, thread);
        Sleeper sleeper;
        if (kernel_state == 'D' && sleeper_read(directory, &sleeper)) {
            add_sleeper(set, thread, &sleeper);
            return 0;
        }
        int failure = reason_to_give_up(deadline);
        if (failure || strchr("ZX", kernel_state))
            return failure;
    }
    PausedThread paused = {thread.id};
    if (state == TRACEE_STOPPED && thread_registers_read(thread.id, &paused.registers))
        g_array_append_val(set->threads, paused);
    return 0;
}

static int stop_new_threads(TraceeSet *set, GHashTable *seen, uint64_t deadline) {
    g_autoptr(GArray) entries = procfs_list_threads(set->directory);
    guint first_new = set->traced->len;
    int failure = 0;
    for (guint i = 0; i < entries->len && !failure; i++) {
        ProcEntry thread = g_array_index(entries, ProcEntry, i);
        failure = reason_to_give_up(deadline);
        if (!failure && g_hash_table_add(seen, GINT_TO_POINTER(thread.id)) &&
            !watch_if_timed(set, thread))
            failure = interrupt(set, thread);
    }
    for (guint i = first_new; i < set->traced->len && !failure; i++)
        failure = await_stop(set, g_array_index(set->traced, ProcEntry, i), deadline);
    return failure;
}

// A thread may start while the others are being stopped, so this goes on until a listing has no
// new one.
int tracee_set_stop(TraceeSet *set, uint64_t deadline) {
    g_array_set_size(set->threads, 0);
    g_array_set_size(set->watched, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (;;) {
        guint known = g_hash_table_size(seen);
        int failure = stop_new_threads(set, seen, deadline);
        if (failure)
            return failure;
        if (g_hash_table_size(seen) == known)
            return set->threads->len > 0 ? 0 : ESRCH;
    }
}

const GArray *tracee_set_threads(const TraceeSet *set) {
    return set->threads;
}

bool tracee_set_is_still(TraceeSet *set) {
    bool is_still = true;
    for (guint i = 0; i < set->watched->len; i++) {
        const WatchedThread *watched = &g_array_index(set->watched, WatchedThread, i);
        auto_fd directory = procfs_open_thread(set->directory, watched->thread);
        if (sleeper_has_run(&watched->sleeper, directory)) {
            g_hash_table_add(set->restless, GINT_TO_POINTER(watched->thread.id));
            is_still = false;
        }
    }
    set->disturbed_pauses += !is_still;
    return is_still;
}

// Those that have stopped go first. The rest get a moment more, because a thread that we let go
// of before it has stopped may see its system call fail with EINTR.
void tracee_set_release(TraceeSet *set) {
    g_autoptr(GArray) slow = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < set->traced->len; i++) {
        pid_t thread = g_array_index(set->traced, ProcEntry, i).id;
        if (tracee_release_within(thread, thread == set->pid, 0) == TRACEE_PENDING)
            g_array_append_val(slow, thread);
    }
    uint64_t deadline = clock_now() + 10 * STOP_PATIENCE;
    for (guint i = 0; i < slow->len; i++) {
        pid_t thread = g_array_index(slow, pid_t, i);
        tracee_release_within(thread, thread == set->pid, clock_until(deadline));
    }
    g_mutex_lock(&set->lock);
    g_array_set_size(set->traced, 0);
    g_mutex_unlock(&set->lock);
}

// The main thread is left alone: its status belongs to the process's parent, which we may be, and
// an exec does not wait for it to be freed.
void tracee_set_reap(TraceeSet *set) {
    g_mutex_lock(&set->lock);
    for (guint i = 0; i < set->traced->len; i++) {
        pid_t thread = g_array_index(set->traced, ProcEntry, i).id;
        if (thread != set->pid)
            tracee_reap(thread);
    }
    g_mutex_unlock(&set->lock);
}
