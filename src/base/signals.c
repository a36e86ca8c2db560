#include "base/signals.h"

#include "base/clock.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define CHECK_INTERVAL (100 * MILLISECOND)
// After a signal, how long the main thread may stay away from its loop. Writing out a large
// profile takes seconds of computing, which is worth waiting for unless the user insists.
#define PATIENCE_IF_BLOCKED (3 * SECOND)
#define PATIENCE_IF_COMPUTING (20 * SECOND)
#define PATIENCE_AFTER_SECOND_SIGNAL SECOND

// Nobody is waiting at a keyboard then, so only what looks like a dead file system is given up on.
#define PATIENCE_AFTER_DEADLINE (30 * SECOND)

static sigset_t caught;
static SignalHooks hooks;
static clockid_t main_thread_clock;
static atomic_uint received;
static atomic_int latest;
static atomic_uint_fast64_t deadline;
static atomic_bool awaits_answer;

// Counted in checks and not by the clock, so that time spent suspended is left out.
typedef struct {
    uint64_t unanswered;
    uint64_t blocked;
    uint64_t cpu_time;
} Stall;

static gboolean answer(void *unused) {
    awaits_answer = false;
    return G_SOURCE_REMOVE;
}

static bool is_stuck(Stall *stall) {
    uint64_t cpu_time = clock_read(main_thread_clock);
    if (!atomic_exchange(&awaits_answer, true)) {
        *stall = (Stall){.cpu_time = cpu_time};
        g_idle_add_full(G_PRIORITY_HIGH, answer, NULL, NULL);
        return false;
    }
    stall->unanswered += CHECK_INTERVAL;
    stall->blocked = cpu_time == stall->cpu_time ? stall->blocked + CHECK_INTERVAL : 0;
    stall->cpu_time = cpu_time;
    if (!received)
        return stall->unanswered >= PATIENCE_AFTER_DEADLINE;
    return stall->blocked >= PATIENCE_IF_BLOCKED ||
           stall->unanswered >=
               (received > 1 ? PATIENCE_AFTER_SECOND_SIGNAL : PATIENCE_IF_COMPUTING);
}

// Not through the log: the main thread may hold its lock, or be stuck on standard error itself.
static G_GNUC_NORETURN void give_up(void) {
    const char *message =
        received
            ? "ghc-spy: ended by a signal before it could finish; its output may be cut short\n"
            : "ghc-spy: stuck long after the end of -d, probably on a file that does not "
              "answer; its output may be cut short\n";
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) == 1) {
        G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, message, strlen(message));
    }
    _exit(received ? signals_exit_status() : 1);
}

static void *take_signals(void *unused) {
    for (Stall stall = {0};;) {
        bool is_watching = received || (deadline && clock_until(deadline) == 0);
        struct timespec interval = timespec_of(is_watching ? CHECK_INTERVAL : SECOND);
        siginfo_t signal;
        int number = sigtimedwait(&caught, &signal, &interval);
        if (number > 0 && (!hooks.on_signal || hooks.on_signal(hooks.context, &signal))) {
            latest = number;
            received++;
            g_main_context_wakeup(NULL);
        } else if (number < 0 && is_watching && is_stuck(&stall) &&
                   !(hooks.must_stay && hooks.must_stay(hooks.context))) {
            give_up();
        }
    }
    return NULL;
}

void signals_catch(SignalHooks given) {
    hooks = given;
    pthread_getcpuclockid(pthread_self(), &main_thread_clock);
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // not under nohup
        sigaddset(&caught, SIGHUP);
    sigset_t blocked = caught;
    sigaddset(&blocked, SIGCHLD); // which a thread that traces waits for
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    g_thread_unref(g_thread_new("signals", take_signals, NULL));
}

void signals_watch_deadline(uint64_t time) {
    deadline = time;
}

unsigned signals_received(void) {
    return received;
}

int signals_exit_status(void) {
    return 128 + latest;
}
