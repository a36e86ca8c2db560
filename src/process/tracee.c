#include "process/tracee.h"

#include "base/clock.h"
#include "process/procfs.h"
#include "process/suspension.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

// Another thread of ours may take the SIGCHLD that we wait for.
#define CHECK_TRIES 10
#define CHECK_INTERVAL (10 * MILLISECOND)
#define LONGEST_SLEEP (250 * MICROSECOND)

static GMutex turn;

void tracee_begin_turn(void) {
    g_mutex_lock(&turn);
    suspension_defer();
}

void tracee_end_turn(void) {
    suspension_allow();
    g_mutex_unlock(&turn);
}

bool tracee_seize(pid_t thread) {
    return ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0;
}

bool tracee_interrupt(pid_t thread) {
    return tracee_seize(thread) &&
           (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0 || errno == ESRCH);
}

bool tracee_is_ours(pid_t thread) {
    return ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0;
}

// WNOWAIT leaves a signal with the thread, so that it is delivered even if we are killed.
TraceeState tracee_poll(pid_t thread, bool keeps_status) {
    siginfo_t status = {0};
    if (waitid(P_PID, (id_t)thread, &status, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
        return TRACEE_GONE;
    if (status.si_pid == 0)
        return TRACEE_PENDING;
    if (status.si_code == CLD_TRAPPED || status.si_code == CLD_STOPPED)
        return TRACEE_STOPPED;
    if (!keeps_status)
        waitid(P_PID, (id_t)thread, &status, WEXITED | WNOHANG | __WALL);
    return TRACEE_GONE;
}

// The signal that the thread was about to take when it stopped, or 0 if no signal is on its way.
// `*is_interrupt` tells our own stop from one that the whole process is in.
static int pending_signal(pid_t thread, bool *is_interrupt) {
    siginfo_t cause = {0};
    ptrace(PTRACE_GETSIGINFO, thread, NULL, &cause);
    bool is_event = cause.si_code >> 8 == PTRACE_EVENT_STOP;
    *is_interrupt = is_event && cause.si_signo == SIGTRAP;
    return is_event ? 0 : cause.si_signo;
}

// Done as soon as the thread stops, so that it holds even if we are killed before the release.
// A signal that has a handler still ends the call with EINTR. One that is ignored would not have
// woken the thread at all, had it not been traced.
static void restart_system_call(pid_t thread) {
    bool is_interrupt;
    if (pending_signal(thread, &is_interrupt) || is_interrupt)
        thread_restart_interrupted_call(thread);
}

TraceeState tracee_wait(pid_t thread, bool keeps_status, uint64_t timeout) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, NULL);
    for (uint64_t deadline = clock_now() + timeout;;) {
        TraceeState state = tracee_poll(thread, keeps_status);
        if (state == TRACEE_STOPPED)
            restart_system_call(thread);
        uint64_t remaining = clock_until(deadline);
        if (state != TRACEE_PENDING)
            return state;
        // After another thread's exec, the id of the main thread is that of one we do not trace.
        if (remaining == 0)
            return tracee_is_ours(thread) ? TRACEE_PENDING : TRACEE_GONE;
        struct timespec pause = timespec_of(MIN(remaining, LONGEST_SLEEP));
        sigtimedwait(&child_signal, NULL, &pause);
    }
}

bool tracee_release(pid_t thread) {
    bool is_interrupt;
    int signal_number = pending_signal(thread, &is_interrupt);
    return ptrace(PTRACE_DETACH, thread, NULL, GINT_TO_POINTER(signal_number)) == 0;
}

TraceeState tracee_release_within(pid_t thread, bool keeps_status, uint64_t timeout) {
    TraceeState state = tracee_wait(thread, keeps_status, timeout);
    return state == TRACEE_STOPPED && !tracee_release(thread) ? TRACEE_PENDING : state;
}

// On a thread of its own, whose exit ends the tracing. Returns an errno.
static void *try_tracing(void *thread) {
    return ptrace(PTRACE_SEIZE, GPOINTER_TO_INT(thread), NULL, NULL) ? GINT_TO_POINTER(errno)
                                                                     : NULL;
}

static bool has_exited(pid_t pid) {
    auto_fd directory = procfs_open(procfs_live_thread(pid));
    ProcessStat status;
    return !procfs_stat(directory, &status) || status.state == 'Z' || status.state == 'X';
}

// The kernel refuses a thread that is just exiting, as all but one do in an exec, in the same way
// as one that we may not trace. So only a refusal that lasts is believed.
bool tracee_check(pid_t pid, GError **error) {
    for (int tries = 1;; tries++, g_usleep(CHECK_INTERVAL / MICROSECOND)) {
        void *thread = GINT_TO_POINTER(procfs_live_thread(pid));
        int code =
            GPOINTER_TO_INT(g_thread_join(g_thread_new("ptrace check", try_tracing, thread)));
        if (code == 0)
            return true;
        if (has_exited(pid))
            return tracee_refused(pid, ESRCH, error);
        if (tries == CHECK_TRIES)
            return tracee_refused(pid, code, error);
    }
}

bool tracee_refused(pid_t pid, int code, GError **error) {
    if (code == ESRCH)
        return fail(error, "process %d has exited; find a running program with 'pgrep NAME'", pid);
    auto_fd directory = procfs_open(pid);
    g_autofree char *tracer = procfs_field(directory, "status", "TracerPid");
    if (tracer && strcmp(tracer, "0") != 0)
        return fail(error, "process %d is being traced by process %s; detach that debugger first",
                    pid, tracer);
    bool only_children = system_setting("/proc/sys/kernel/yama/ptrace_scope", 0) == 1;
    return fail(error, "no permission to trace process %d; run ghc-spy with sudo%s", pid,
                only_children ? ", or let it launch the program: ghc-spy record -- COMMAND"
                              : " or with CAP_SYS_PTRACE");
}
