// Two threads of ours take part, so that each can rescue the target when the other is stuck.
//
// The tracer stops the target and lets it go. While the caller copies, the tracer has nothing to do
// but watch the clock, so the budget holds however long the copy takes.
//
// The caller, while the tracer stops the target, frees the threads that die meanwhile. An exec
// kills all other threads and waits until they are freed, which for a traced thread only we can
// do. It waits with a lock held that PTRACE_SEIZE needs too (cred_guard_mutex, in Linux's
// fs/exec.c), so the tracer may be unable to do it.
//
// If ghc-spy is killed, the kernel lets the target go.
#include "process/pause.h"

#include "base/scheduling.h"
#include "process/process.h"
#include "process/suspension.h"
#include "process/tracee.h"
#include "process/tracee_set.h"
#include "profile/amounts.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

#define WATCH_INTERVAL (3 * MILLISECOND)
#define LONGEST_WAIT (250 * MILLISECOND)
#define LOOK_MICROSECONDS 20

typedef enum { STAGE_STOPPING, STAGE_COPYING, STAGE_ENDING } Stage;

typedef struct {
    TraceeSet *tracees;
    Pause pause;
    uint64_t budget;
    const PauseGuide *guide;
    bool waits; // for a good moment
    GMutex lock;
    GCond has_advanced;
    Stage stage;
    int failure; // as from tracee_set_stop, or EAGAIN if a watched thread ran
    uint64_t length;
    pthread_t caller;
} Attempt;

static void advance(Attempt *attempt, Stage stage) {
    g_mutex_lock(&attempt->lock);
    attempt->stage = MAX(attempt->stage, stage);
    g_cond_broadcast(&attempt->has_advanced);
    g_mutex_unlock(&attempt->lock);
}

// Returns the stage after `timeout`, or as soon as it is past `stage`.
static Stage await_end_of(Attempt *attempt, Stage stage, uint64_t timeout) {
    gint64 until = (gint64)((clock_now() + timeout) / MICROSECOND) + 1;
    g_mutex_lock(&attempt->lock);
    while (attempt->stage == stage &&
           g_cond_wait_until(&attempt->has_advanced, &attempt->lock, until))
        continue;
    Stage reached = attempt->stage;
    g_mutex_unlock(&attempt->lock);
    return reached;
}

static int hold_during_copy(Attempt *attempt) {
    attempt->pause.threads = tracee_set_threads(attempt->tracees);
    advance(attempt, STAGE_COPYING);
    for (;;) {
        uint64_t timeout = MIN(WATCH_INTERVAL, clock_until(attempt->pause.deadline));
        bool is_copied = await_end_of(attempt, STAGE_COPYING, timeout) != STAGE_COPYING;
        if (!tracee_set_is_still(attempt->tracees))
            return EAGAIN;
        if (is_copied)
            return 0;
        if (suspension_is_waiting())
            return EINTR;
        if (clock_until(attempt->pause.deadline) == 0)
            return ETIMEDOUT;
    }
}

// The kernel wakes the target on an idle CPU, which is often the one that the caller has just left.
// The caller would then wake there too, and one of the two would wait for milliseconds while this
// thread's CPU stood idle. So the caller is sent here, and undoes that as soon as it runs.
static void hand_over_cpu(pthread_t caller) {
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    pthread_setaffinity_np(caller, sizeof here, &here);
}

// A good moment may last only a few dozen microseconds, so the tracer itself looks, with all else
// made ready. Returns the time of the last look, since when a cue may have stopped a thread.
static uint64_t await_good_moment(const Attempt *attempt) {
    const PauseGuide *guide = attempt->guide;
    if (!attempt->waits || !guide || !guide->is_good_moment || guide->is_good_moment(guide, true))
        return clock_now();
    bool has_cue = tracee_set_stand_by(attempt->tracees);
    uint64_t looked = clock_now();
    for (uint64_t deadline = looked + LONGEST_WAIT; !tracee_set_is_cued(attempt->tracees);
         g_usleep(LOOK_MICROSECONDS)) {
        looked = clock_now();
        if (guide->is_good_moment(guide, has_cue) || looked > deadline || suspension_is_waiting())
            break;
    }
    return looked;
}

static void *run_tracer(void *context) {
    Attempt *attempt = context;
    thread_wake_promptly();
    uint64_t started = await_good_moment(attempt);
    attempt->pause.deadline = started + MIN(attempt->budget, UINT64_MAX - started);
    attempt->failure = tracee_set_stop(attempt->tracees, attempt->pause.deadline);
    if (!attempt->failure)
        attempt->failure = hold_during_copy(attempt);
    attempt->pause.is_over = true;
    tracee_set_release(attempt->tracees);
    attempt->length = clock_now() - started;
    hand_over_cpu(attempt->caller);
    advance(attempt, STAGE_ENDING);
    return NULL;
}

static void run_attempt(Attempt *attempt, PauseCopy *copy, void *context) {
    g_mutex_init(&attempt->lock);
    g_cond_init(&attempt->has_advanced);
    cpu_set_t allowed;
    attempt->caller = pthread_self();
    sched_getaffinity(0, sizeof allowed, &allowed);
    tracee_begin_turn();
    GThread *tracer = g_thread_new("tracer", run_tracer, attempt);
    Stage stage;
    while ((stage = await_end_of(attempt, STAGE_STOPPING, WATCH_INTERVAL)) == STAGE_STOPPING)
        tracee_set_reap(attempt->tracees);
    if (stage == STAGE_COPYING)
        copy(&attempt->pause, context);
    advance(attempt, STAGE_ENDING);
    g_thread_join(tracer);
    sched_setaffinity(0, sizeof allowed, &allowed);
    tracee_end_turn();
    g_cond_clear(&attempt->has_advanced);
    g_mutex_clear(&attempt->lock);
}

static PauseOutcome explain(int failure, pid_t pid, uint64_t budget, GError **error) {
    if (failure == 0)
        return PAUSE_DONE;
    if (failure == ETIMEDOUT) {
        fail(error,
             "process %d could not be copied in a pause of %s, and runs on; allow a longer one "
             "with --max-pause",
             pid, spell_time(budget).text);
        return PAUSE_OVER_BUDGET;
    }
    tracee_refused(pid, failure, error);
    return failure == ESRCH ? PAUSE_GONE : PAUSE_REFUSED;
}

// An attempt that a waking thread spoiled is repeated at once, so the two count as one pause. After
// a suspension the target has had time to run, and the budget starts again.
PauseOutcome pause_process(pid_t pid, const PauseGuide *guide, uint64_t budget, PauseCopy *copy,
                           void *context, uint64_t *length, GError **error) {
    g_autoptr(TraceeSet) tracees = tracee_set_create(pid, guide);
    for (*length = 0;;) {
        Attempt attempt = {tracees,
                           {.memory = process_memory(pid)},
                           budget - MIN(*length, budget),
                           guide,
                           *length == 0};
        run_attempt(&attempt, copy, context);
        if (attempt.failure == EINTR)
            tracee_set_forget_wakes(tracees);
        *length = attempt.failure == EINTR ? 0 : *length + attempt.length;
        if (attempt.failure != EINTR && attempt.failure != EAGAIN)
            return explain(attempt.failure, pid, budget, error);
    }
}
