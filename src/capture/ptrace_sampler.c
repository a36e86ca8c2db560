#include "capture/ptrace_sampler.h"

#include "base/clock.h"
#include "capture/capturer.h"
#include "capture/thread_roster.h"
#include "process/tracee.h"

#include <errno.h>
#include <stdatomic.h>

#define STOP_TIMEOUT (20 * MILLISECOND)
#define LONGEST_SLEEP (25 * MILLISECOND)

typedef struct {
    Backend backend;
    ThreadRoster *roster;
    Capturer *capturer;
    uint64_t period; // 0 if no event wants a timer
    uint16_t trigger;
    uint64_t next_tick;
    pid_t launched;
    GHashTable *slow_threads; // interrupted, but not yet stopped
    atomic_bool enabled;
    atomic_uint_fast64_t lost;
} PtraceSampler;

static void sample_stopped(PtraceSampler *sampler, RosterThread *thread, CaptureQueue *queue) {
    RosterProcess *owner = thread->owner;
    StoppedThread stopped = {owner->pid, thread->tid, .known = thread->known};
    uint64_t time = clock_now();
    if (!thread_registers_read(thread->tid, &stopped.registers) ||
        !roster_process_update(owner, stopped.registers.general.values[REGISTER_PC])) {
        tracee_release(thread->tid);
        return;
    }
    Memory memory = process_memory(thread->tid);
    stopped.main_stack_top = owner->main_stack_top;
    Snapshot *snapshot = capturer_take_os_thread(sampler->capturer, &memory, &stopped);
    tracee_release(thread->tid);
    thread->known = stopped.known;
    snapshot->time = time;
    snapshot->weight = sampler->period;
    snapshot->trigger = sampler->trigger;
    capture_queue_push(queue, capture_create(snapshot, owner->process, owner->map));
}

static void sample_thread(PtraceSampler *sampler, RosterThread *thread, CaptureQueue *queue) {
    if (!tracee_interrupt(thread->tid)) {
        sampler->lost += errno != ESRCH;
        return;
    }
    TraceeState state = tracee_wait(thread->tid, thread->tid == sampler->launched, STOP_TIMEOUT);
    if (state == TRACEE_STOPPED) {
        sample_stopped(sampler, thread, queue);
    } else if (state == TRACEE_PENDING) {
        g_hash_table_add(sampler->slow_threads, GINT_TO_POINTER(thread->tid));
        sampler->lost++;
    }
}

static gboolean release_if_stopped(void *key, void *value, void *context) {
    const PtraceSampler *sampler = context;
    pid_t thread = GPOINTER_TO_INT(key);
    TraceeState state = tracee_wait(thread, thread == sampler->launched, 0);
    if (state == TRACEE_STOPPED)
        tracee_release(thread);
    return state != TRACEE_PENDING;
}

// Threads that are still slow at the end are released by the kernel when our thread exits.
static void poll_threads(Backend *backend, CaptureQueue *queue, bool is_last) {
    PtraceSampler *sampler = (PtraceSampler *)backend;
    g_hash_table_foreach_remove(sampler->slow_threads, release_if_stopped, sampler);
    if (is_last)
        return;
    uint64_t longest = g_hash_table_size(sampler->slow_threads) ? MILLISECOND : LONGEST_SLEEP;
    uint64_t wait = sampler->enabled ? clock_until(sampler->next_tick) : longest;
    struct timespec pause = timespec_of(MIN(wait, longest));
    nanosleep(&pause, NULL);
    thread_roster_refresh(sampler->roster, queue);
    if (!sampler->enabled || clock_until(sampler->next_tick) > 0)
        return;
    sampler->next_tick = MAX(sampler->next_tick + sampler->period, clock_now());
    g_autoptr(GPtrArray) due = thread_roster_due(sampler->roster, sampler->period);
    FOR_EACH (RosterThread *, thread, due)
        sample_thread(sampler, thread, queue);
}

static void set_enabled(Backend *backend, bool enabled) {
    PtraceSampler *sampler = (PtraceSampler *)backend;
    sampler->enabled = enabled && sampler->period > 0;
}

static uint64_t count_lost(const Backend *backend, uint32_t trigger) {
    const PtraceSampler *sampler = (const PtraceSampler *)backend;
    return trigger == sampler->trigger ? sampler->lost : 0;
}

static void destroy(Backend *backend) {
    PtraceSampler *sampler = (PtraceSampler *)backend;
    thread_roster_destroy(sampler->roster);
    capturer_destroy(sampler->capturer);
    g_hash_table_unref(sampler->slow_threads);
    g_free(sampler);
}

// On a thread of its own, whose exit releases a target that is slow to stop.
static void *try_tracing(void *pid) {
    pid_t thread = GPOINTER_TO_INT(pid);
    if (!tracee_interrupt(thread))
        return GINT_TO_POINTER(errno);
    if (tracee_wait(thread, true, SECOND) == TRACEE_STOPPED)
        tracee_release(thread);
    return NULL;
}

static bool check_support(const SamplerOptions *options, GError **error) {
    const char *needs_bpf = NULL;
    if (target_is_everything(&options->target))
        needs_bpf = options->target.kind == TARGET_MACHINE ? "-a" : "--cgroup";
    else if (trigger_find(options, TRIGGER_COUNTER) || trigger_find(options, TRIGGER_WATCHPOINT))
        needs_bpf = "this event";
    for (uint32_t i = 0; i < options->trigger_count; i++) {
        if (options->triggers[i].kind == TRIGGER_TIMER &&
            &options->triggers[i] != trigger_find(options, TRIGGER_TIMER))
            needs_bpf = "a rate for each event";
    }
    if (needs_bpf)
        return fail_as(error, ERROR_UNAVAILABLE,
                       "%s needs the BPF sampler; leave out '--sampler ptrace'", needs_bpf);
    for (size_t i = 0; i < options->target.pid_count; i++) {
        pid_t pid = options->target.pids[i];
        void *code = g_thread_join(g_thread_new("ptrace check", try_tracing, GINT_TO_POINTER(pid)));
        if (code)
            return tracee_refused(pid, GPOINTER_TO_INT(code), error);
    }
    return true;
}

Backend *ptrace_sampler_create(const SamplerOptions *options, GError **error) {
    if (!check_support(options, error))
        return NULL;
    PtraceSampler *sampler = g_new0(PtraceSampler, 1);
    sampler->backend = (Backend){"ptrace", poll_threads, set_enabled, count_lost, destroy};
    sampler->roster = thread_roster_create(&options->target);
    sampler->capturer = capturer_create(options->max_stack);
    const Trigger *timer = trigger_find(options, TRIGGER_TIMER);
    sampler->period = timer ? timer->period : 0;
    sampler->trigger = (uint16_t)(timer ? timer - options->triggers : 0);
    sampler->launched = options->target.kind == TARGET_COMMAND ? options->target.pids[0] : 0;
    sampler->slow_threads = g_hash_table_new(NULL, NULL);
    return &sampler->backend;
}
