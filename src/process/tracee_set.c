#include "process/tracee_set.h"

#include "base/clock.h"
#include "process/cue.h"
#include "process/sleeper.h"
#include "process/suspension.h"
#include "process/tracee.h"

#include <errno.h>

// How long to wait for one thread before looking at why it has not stopped.
#define STOP_PATIENCE (2 * MILLISECOND)

typedef struct {
    ProcEntry thread;
    Sleeper sleeper;
} WatchedThread;

struct TraceeSet {
    pid_t pid;
    int directory;
    GMutex lock;    // for `traced` and `running`, which only the tracer changes
    GArray *traced; // of ProcEntry
    GArray *watched;
    GArray *threads;
    GHashTable *restless; // the ids of threads that woke while they were watched
    const PauseGuide *guide;
    GHashTable *seen;    // the ids of all threads that this stop has dealt with
    GArray *bystanders;  // of pid_t
    GArray *running;     // of ProcEntry: those that are traced before the stop
    GArray *cues;        // their descriptors
    GArray *interrupted; // of WatchedThread: the restless ones that were asleep again
};

TraceeSet *tracee_set_create(pid_t pid, const PauseGuide *guide) {
    TraceeSet *set = g_new(TraceeSet, 1);
    *set = (TraceeSet){pid,
                       procfs_open_main_thread(pid),
                       .traced = g_array_new(false, false, sizeof(ProcEntry)),
                       g_array_new(false, false, sizeof(WatchedThread)),
                       g_array_new(false, false, sizeof(PausedThread)),
                       g_hash_table_new(NULL, NULL),
                       guide,
                       g_hash_table_new(NULL, NULL),
                       g_array_new(false, false, sizeof(pid_t)),
                       g_array_new(false, false, sizeof(ProcEntry)),
                       g_array_new(false, false, sizeof(int)),
                       g_array_new(false, false, sizeof(WatchedThread))};
    g_array_set_clear_func(set->cues, (GDestroyNotify)fd_close);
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
    g_hash_table_unref(set->seen);
    g_array_unref(set->bystanders);
    g_array_unref(set->running);
    g_array_unref(set->cues);
    g_array_unref(set->interrupted);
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

static bool is_bystander(const TraceeSet *set, pid_t thread) {
    return set->guide && set->guide->is_bystander && set->guide->is_bystander(set->guide, thread);
}

bool tracee_set_stand_by(TraceeSet *set) {
    g_autoptr(GArray) entries = procfs_list_threads(set->directory);
    FOR_EACH_ELEMENT (const ProcEntry, thread, entries) {
        if (state_of(set, *thread) != 'R' || is_bystander(set, thread->id) ||
            !tracee_seize(thread->id))
            continue;
        g_mutex_lock(&set->lock);
        g_array_append_vals(set->running, thread, 1);
        g_mutex_unlock(&set->lock);
        auto_fd directory = procfs_open_thread(set->directory, *thread);
        int cue = set->guide->cue ? cue_open(thread->id, directory, set->guide->cue) : -1;
        if (cue >= 0)
            g_array_append_val(set->cues, cue);
    }
    return set->cues->len > 0;
}

bool tracee_set_is_cued(const TraceeSet *set) {
    FOR_EACH_ELEMENT (const ProcEntry, thread, set->running) {
        if (tracee_poll(thread->id, thread->id == set->pid) != TRACEE_PENDING)
            return true;
    }
    return false;
}

// A stop would start a sleeper's timeout again, so it is left asleep. But one that woke during an
// earlier attempt at this pause has begun its present call since, so a restart delays it by no more
// than the pause itself does.
static bool leaves_alone(TraceeSet *set, ProcEntry thread) {
    if (is_bystander(set, thread.id)) {
        g_array_append_val(set->bystanders, thread.id);
        return true;
    }
    WatchedThread watched = {thread};
    auto_fd directory = procfs_open_thread(set->directory, thread);
    if (!sleeper_read(directory, &watched.sleeper) ||
        !sleeper_has_fragile_timeout(&watched.sleeper, directory))
        return false;
    if (g_hash_table_contains(set->restless, GINT_TO_POINTER(thread.id))) {
        g_array_append_val(set->interrupted, watched);
        return false;
    }
    g_array_append_val(set->watched, watched);
    add_sleeper(set, thread, &watched.sleeper);
    return true;
}

// Where the kernel cannot restart a call, it can be made again with the arguments that /proc gave.
static void repeat_call(const TraceeSet *set, ProcEntry thread) {
    FOR_EACH_ELEMENT (const WatchedThread, known, set->interrupted) {
        auto_fd directory =
            known->thread.id == thread.id ? procfs_open_thread(set->directory, thread) : -1;
        if (directory >= 0 && sleeper_was_woken_by_stop(&known->sleeper, directory))
            thread_repeat_interrupted_call(thread.id, known->sleeper.arguments);
    }
}

// A thread that is exiting cannot be traced, and need not be.
static int interrupt(TraceeSet *set, ProcEntry thread) {
    if (!tracee_is_ours(thread.id) && !tracee_interrupt(thread.id)) {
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
    if (state != TRACEE_STOPPED || !thread_registers_read(thread.id, &paused.registers))
        return 0;
    g_array_append_val(set->threads, paused);
    if (!can_restart_interrupted_calls)
        repeat_call(set, thread);
    return 0;
}

static int interrupt_new(TraceeSet *set, const GArray *entries, uint64_t deadline) {
    int failure = 0;
    for (guint i = 0; i < entries->len && !failure; i++) {
        ProcEntry thread = g_array_index(entries, ProcEntry, i);
        failure = reason_to_give_up(deadline);
        if (!failure && g_hash_table_add(set->seen, GINT_TO_POINTER(thread.id)) &&
            !leaves_alone(set, thread))
            failure = interrupt(set, thread);
    }
    return failure;
}

// A thread may start while the others are being stopped, so this goes on until a listing has no
// new one to stop.
int tracee_set_stop(TraceeSet *set, uint64_t deadline) {
    g_array_set_size(set->threads, 0);
    g_array_set_size(set->watched, 0);
    g_array_set_size(set->bystanders, 0);
    g_array_set_size(set->interrupted, 0);
    g_hash_table_remove_all(set->seen);
    int failure = interrupt_new(set, set->running, deadline);
    for (guint awaited = 0; !failure;) {
        g_autoptr(GArray) entries = procfs_list_threads(set->directory);
        failure = interrupt_new(set, entries, deadline);
        if (!failure && awaited == set->traced->len)
            return set->threads->len > 0 || set->bystanders->len > 0 ? 0 : ESRCH;
        for (; awaited < set->traced->len && !failure; awaited++)
            failure = await_stop(set, g_array_index(set->traced, ProcEntry, awaited), deadline);
    }
    return failure;
}

const GArray *tracee_set_threads(const TraceeSet *set) {
    return set->threads;
}

// A bystander may also have started threads of its own. One that has exited has changed nothing.
static bool are_still_bystanders(const TraceeSet *set) {
    if (set->bystanders->len == 0)
        return true;
    g_autoptr(GArray) entries = procfs_list_threads(set->directory);
    FOR_EACH_ELEMENT (const ProcEntry, thread, entries) {
        bool runs = !g_hash_table_contains(set->seen, GINT_TO_POINTER(thread->id));
        FOR_EACH_ELEMENT (const pid_t, bystander, set->bystanders)
            runs |= *bystander == thread->id;
        if (runs && !is_bystander(set, thread->id) && !strchr("ZX", state_of(set, *thread)))
            return false;
    }
    return true;
}

bool tracee_set_is_still(TraceeSet *set) {
    bool is_still = are_still_bystanders(set);
    for (guint i = 0; i < set->watched->len; i++) {
        const WatchedThread *watched = &g_array_index(set->watched, WatchedThread, i);
        auto_fd directory = procfs_open_thread(set->directory, watched->thread);
        if (sleeper_has_run(&watched->sleeper, directory)) {
            g_hash_table_add(set->restless, GINT_TO_POINTER(watched->thread.id));
            is_still = false;
        }
    }
    return is_still;
}

void tracee_set_forget_wakes(TraceeSet *set) {
    g_hash_table_remove_all(set->restless);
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
    // One that was traced while it ran may have stopped since, for a signal.
    FOR_EACH_ELEMENT (const ProcEntry, thread, set->running) {
        if (state_of(set, *thread) == 't' && tracee_is_ours(thread->id))
            g_array_append_vals(slow, &thread->id, 1);
    }
    uint64_t deadline = clock_now() + 10 * STOP_PATIENCE;
    for (guint i = 0; i < slow->len; i++) {
        pid_t thread = g_array_index(slow, pid_t, i);
        tracee_release_within(thread, thread == set->pid, clock_until(deadline));
    }
    g_mutex_lock(&set->lock);
    g_array_set_size(set->traced, 0);
    g_array_set_size(set->running, 0);
    g_mutex_unlock(&set->lock);
    g_array_set_size(set->cues, 0);
}

// The main thread is left alone: its status belongs to the process's parent, which we may be, and
// an exec does not wait for it to be freed.
static void reap(const TraceeSet *set, const GArray *threads) {
    FOR_EACH_ELEMENT (const ProcEntry, thread, threads) {
        if (thread->id != set->pid)
            tracee_poll(thread->id, false);
    }
}

void tracee_set_reap(TraceeSet *set) {
    g_mutex_lock(&set->lock);
    reap(set, set->running);
    reap(set, set->traced);
    g_mutex_unlock(&set->lock);
}
