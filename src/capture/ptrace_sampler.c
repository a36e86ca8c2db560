#include "capture/ptrace_sampler.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/capturer.h"
#include "capture/thread_scanner.h"
#include "process/pause.h"
#include "process/procfs.h"
#include "process/suspension.h"
#include "process/tracee.h"
#include "profile/amounts.h"

#include <errno.h>
#include <stdatomic.h>

#define STOP_TIMEOUT (20 * MILLISECOND)
#define LONGEST_SLEEP (25 * MILLISECOND)

typedef struct {
    Backend backend;
    ThreadScanner *scanner;
    Capturer *capturer;
    uint64_t period; // 0 if no event wants a timer
    uint64_t max_pause;
    uint16_t trigger;
    uint64_t next_tick;
    pid_t launched;
    GArray *slow_threads; // of Interrupted: those that have yet to stop
    GAsyncQueue *notes;   // of RuntimeNote, from the main thread
    bool has_turn;
    bool has_overrun;
    atomic_bool enabled;
    atomic_uint_fast64_t lost;
} PtraceSampler;

typedef struct {
    pid_t pid;
    pid_t tid;
} Interrupted;

typedef struct {
    pid_t pid;
    RuntimeFacts facts;
} RuntimeNote;

// A process's memory, whose reads fail once the budget of a pause is spent.
typedef struct {
    Memory memory;
    uint64_t deadline;
    bool is_late;
} TimedMemory;

static bool read_in_time(void *context, uint64_t address, void *out, size_t size) {
    TimedMemory *timed = context;
    timed->is_late = clock_until(timed->deadline) == 0;
    return !timed->is_late && memory_read(&timed->memory, address, out, size);
}

static void count_overrun(PtraceSampler *sampler) {
    sampler->lost++;
    if (!sampler->has_overrun)
        log_notice("a stack could not be copied in a pause of %s, and its sample is lost; allow a "
                   "longer one with --max-pause",
                   spell_time(sampler->max_pause).text);
    sampler->has_overrun = true;
}

// The thread is released as soon as it is copied. Only then are its process's mappings read.
// Returns whether it could be released.
static bool sample_stopped(PtraceSampler *sampler, ScannedThread *thread, CaptureQueue *queue) {
    ScannedProcess *owner = thread->owner;
    StoppedThread stopped = {owner->pid, thread->tid, .main_stack_top = owner->main_stack_top,
                             .known = thread->known, .facts = owner->facts};
    uint64_t time = clock_now();
    TimedMemory timed = {process_memory(thread->tid), time + sampler->max_pause};
    g_autofree Snapshot *snapshot =
        thread_registers_read(thread->tid, &stopped.registers)
            ? capturer_take_os_thread(sampler->capturer, &(Memory){read_in_time, &timed}, &stopped)
            : NULL;
    if (!tracee_release(thread->tid))
        return false;
    if (timed.is_late)
        count_overrun(sampler);
    uint64_t program = owner->process->serial;
    if (!snapshot || timed.is_late ||
        !scanned_process_update(owner, stopped.registers.general.values[REGISTER_PC]) ||
        owner->process->serial != program) // it has made an exec, before the stop or after
        return true;
    thread->known = stopped.known;
    snapshot->time = time;
    snapshot->weight = sampler->period;
    snapshot->trigger = sampler->trigger;
    capture_queue_push(queue,
                       capture_create(g_steal_pointer(&snapshot), owner->process, owner->map));
    return true;
}

// A thread that makes an exec takes over the id of the main thread, and will stop under that.
static TraceeState await_stop(const PtraceSampler *sampler, Interrupted *thread, uint64_t timeout) {
    TraceeState state = tracee_wait(thread->tid, thread->tid == sampler->launched, timeout);
    if (state != TRACEE_GONE || thread->tid == thread->pid)
        return state;
    thread->tid = thread->pid;
    return tracee_is_ours(thread->tid) ? TRACEE_PENDING : TRACEE_GONE;
}

// An exec waits for us to free the threads that it kills, the main one excepted, while
// PTRACE_SEIZE waits for the exec. So we trace no second thread while we hold such a one.
static bool may_deadlock(const PtraceSampler *sampler, pid_t pid) {
    for (guint i = 0; i < sampler->slow_threads->len; i++) {
        const Interrupted *slow = &g_array_index(sampler->slow_threads, Interrupted, i);
        if (slow->pid == pid && slow->tid != pid)
            return true;
    }
    return false;
}

static void sample_thread(PtraceSampler *sampler, ScannedThread *thread, CaptureQueue *queue) {
    Interrupted interrupted = {thread->owner->pid, thread->tid};
    if (!thread->owner->map && !scanned_process_update(thread->owner, 0))
        return;
    bool must_wait = may_deadlock(sampler, interrupted.pid);
    if (must_wait || !tracee_interrupt(thread->tid)) {
        sampler->lost += must_wait || errno != ESRCH;
        return;
    }
    TraceeState state = await_stop(sampler, &interrupted, STOP_TIMEOUT);
    if (state == TRACEE_STOPPED && !sample_stopped(sampler, thread, queue))
        state = await_stop(sampler, &interrupted, STOP_TIMEOUT); // it is dying
    if (state == TRACEE_PENDING) {
        g_array_append_val(sampler->slow_threads, interrupted);
        sampler->lost++;
    }
}

// Returns whether any may still stop. A main thread that exits before the others never does, and
// cannot be freed until they are gone.
static bool release_slow_threads(PtraceSampler *sampler) {
    bool may_stop = false;
    for (guint i = sampler->slow_threads->len; i-- > 0;) {
        Interrupted *slow = &g_array_index(sampler->slow_threads, Interrupted, i);
        TraceeState state = await_stop(sampler, slow, 0);
        if (state == TRACEE_STOPPED && !tracee_release(slow->tid))
            state = TRACEE_PENDING;
        if (state == TRACEE_PENDING)
            may_stop |= slow->tid != slow->pid || procfs_live_thread(slow->pid) == slow->pid;
        else
            g_array_remove_index_fast(sampler->slow_threads, i);
    }
    return may_stop;
}

static void set_turn(PtraceSampler *sampler, bool wants_turn) {
    if (wants_turn != sampler->has_turn)
        (wants_turn ? tracee_begin_turn : tracee_end_turn)();
    sampler->has_turn = wants_turn;
}

// Threads that are still slow at the end are released by the kernel when our thread exits.
static void sample_due(PtraceSampler *sampler, CaptureQueue *queue, bool is_last) {
    bool may_stop = release_slow_threads(sampler);
    set_turn(sampler, may_stop && !is_last);
    if (is_last)
        return;
    uint64_t longest = may_stop ? MILLISECOND : LONGEST_SLEEP;
    uint64_t wait = sampler->enabled ? clock_until(sampler->next_tick) : longest;
    struct timespec pause = timespec_of(MIN(wait, longest));
    nanosleep(&pause, NULL);
    thread_scanner_refresh(sampler->scanner, queue);
    for (RuntimeNote *note; (note = g_async_queue_try_pop(sampler->notes)); g_free(note))
        thread_scanner_note_runtime(sampler->scanner, note->pid, &note->facts);
    if (!sampler->enabled || clock_until(sampler->next_tick) > 0)
        return;
    sampler->next_tick = MAX(sampler->next_tick + sampler->period, clock_now());
    g_autoptr(GPtrArray) due = thread_scanner_due(sampler->scanner, sampler->period);
    set_turn(sampler, true);
    FOR_EACH (ScannedThread *, thread, due) {
        if (!suspension_is_waiting())
            sample_thread(sampler, thread, queue);
    }
}

// This thread takes every snapshot itself, so none is ever on its way.
static uint64_t poll_threads(Backend *backend, CaptureQueue *queue, PollMode mode) {
    sample_due((PtraceSampler *)backend, queue, mode == POLL_LAST);
    return clock_now();
}

static void set_enabled(Backend *backend, bool enabled) {
    PtraceSampler *sampler = (PtraceSampler *)backend;
    sampler->enabled = enabled && sampler->period > 0;
}

static uint64_t count_lost(const Backend *backend, uint32_t trigger) {
    const PtraceSampler *sampler = (const PtraceSampler *)backend;
    return trigger == sampler->trigger ? sampler->lost : 0;
}

static void note_runtime(Backend *backend, pid_t pid, const RuntimeFacts *facts) {
    RuntimeNote note = {pid, *facts};
    g_async_queue_push(((PtraceSampler *)backend)->notes, g_memdup2(&note, sizeof note));
}

static void destroy(Backend *backend) {
    PtraceSampler *sampler = (PtraceSampler *)backend;
    thread_scanner_destroy(sampler->scanner);
    capturer_destroy(sampler->capturer);
    g_array_unref(sampler->slow_threads);
    g_async_queue_unref(sampler->notes);
    g_free(sampler);
}

static bool check_support(const SamplerOptions *options, GError **error) {
    const char *needs_bpf = NULL;
    if (target_is_everything(&options->target))
        needs_bpf = options->target.kind == TARGET_MACHINE ? "-a" : "--cgroup";
    else if (trigger_find(options, TRIGGER_COUNTER) || trigger_find(options, TRIGGER_WATCHPOINT) ||
             trigger_find(options, TRIGGER_SYSCALL))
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
        if (!tracee_check(options->target.pids[i], error))
            return false;
    }
    return true;
}

Backend *ptrace_sampler_create(const SamplerOptions *options, GError **error) {
    if (!check_support(options, error))
        return NULL;
    PtraceSampler *sampler = g_new0(PtraceSampler, 1);
    sampler->backend =
        (Backend){"ptrace", poll_threads, set_enabled, count_lost, note_runtime, destroy};
    sampler->notes = g_async_queue_new_full(g_free);
    sampler->scanner = thread_scanner_create(&options->target);
    sampler->capturer = capturer_create(options->capture);
    const Trigger *timer = trigger_find(options, TRIGGER_TIMER);
    sampler->period = timer ? timer->period : 0;
    sampler->trigger = (uint16_t)(timer ? timer - options->triggers : 0);
    sampler->launched = options->target.kind == TARGET_COMMAND ? options->target.pids[0] : 0;
    sampler->slow_threads = g_array_new(false, false, sizeof(Interrupted));
    sampler->max_pause = options->max_pause ? options->max_pause : DEFAULT_MAX_PAUSE;
    return &sampler->backend;
}
