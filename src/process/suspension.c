// The handler sets `is_suspending` and then reads `holders`, and suspension_defer does the reverse,
// so at least one of them sees the other. Whoever clears `deferred_signal` acts on it.
#include "process/suspension.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define RECHECK_MICROSECONDS 1000
#define REVIVAL_INTERVAL (100 * MILLISECOND)

static atomic_int holders;
static atomic_int deferred_signal;
static atomic_bool is_suspending;
static timer_t reviver;
static bool has_reviver;
// A full-screen view has a handler of its own, which restores the terminal and then suspends.
static struct sigaction earlier_actions[NSIG];

static void suspend(int signal_number) {
    struct sigaction ours;
    sigset_t only_this;
    sigemptyset(&only_this);
    sigaddset(&only_this, signal_number);
    sigaction(signal_number, &earlier_actions[signal_number], &ours);
    raise(signal_number);
    pthread_sigmask(SIG_UNBLOCK, &only_this, NULL);
    sigaction(signal_number, &ours, NULL);
}

static void on_stop_signal(int signal_number) {
    int saved = errno;
    is_suspending = true;
    deferred_signal = signal_number;
    if (holders == 0 && atomic_exchange(&deferred_signal, 0)) {
        suspend(signal_number);
        is_suspending = false;
    }
    errno = saved;
}

// If we were to suspend after being told to continue, nobody would tell us again.
static void on_continue(int signal_number, siginfo_t *cause, void *unused) {
    if (cause->si_code != SI_TIMER && atomic_exchange(&deferred_signal, 0))
        is_suspending = false;
}

// SIGSTOP cannot be caught, but a SIGCONT from one of the kernel's timers undoes it.
static void set_reviver(uint64_t interval) {
    if (has_reviver)
        timer_settime(reviver, 0,
                      &(struct itimerspec){timespec_of(interval), timespec_of(interval)}, NULL);
}

static void catch_unless_ignored(int signal_number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    if (sigaction(signal_number, NULL, &earlier_actions[signal_number]) == 0 &&
        earlier_actions[signal_number].sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

void suspension_defer(void) {
    static gsize is_installed;
    if (g_once_init_enter(&is_installed)) {
        sigaction(
            SIGCONT,
            &(struct sigaction){.sa_sigaction = on_continue, .sa_flags = SA_RESTART | SA_SIGINFO},
            NULL);
        has_reviver =
            timer_create(CLOCK_MONOTONIC,
                         &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT},
                         &reviver) == 0;
        catch_unless_ignored(SIGTSTP, on_stop_signal);
        catch_unless_ignored(SIGTTIN, on_stop_signal);
        catch_unless_ignored(SIGTTOU, on_stop_signal);
        g_once_init_leave(&is_installed, 1);
    }
    for (holders++; is_suspending; holders++) {
        suspension_allow();
        g_usleep(RECHECK_MICROSECONDS);
    }
    set_reviver(REVIVAL_INTERVAL);
}

// The signal is sent again, rather than acted on here, so that the main thread takes it as usual.
void suspension_allow(void) {
    set_reviver(0);
    int signal_number = --holders == 0 ? atomic_exchange(&deferred_signal, 0) : 0;
    if (signal_number)
        kill(getpid(), signal_number);
}

bool suspension_is_waiting(void) {
    return is_suspending;
}
