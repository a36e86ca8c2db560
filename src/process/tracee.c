#include "process/tracee.h"

#include "base/clock.h"
#include "process/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

// Another thread of ours may take the SIGCHLD that we wait for.
#define LONGEST_SLEEP MILLISECOND

bool tracee_interrupt(pid_t thread) {
    return ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0 &&
           (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0 || errno == ESRCH);
}

// WNOWAIT leaves a signal with the thread, so that it is delivered even if we are killed.
TraceeState tracee_wait(pid_t thread, bool is_our_child, uint64_t timeout) {
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, NULL);
    for (uint64_t deadline = clock_now() + timeout;;) {
        siginfo_t status = {0};
        if (waitid(P_PID, (id_t)thread, &status, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL))
            return TRACEE_GONE;
        if (status.si_pid != 0 && (status.si_code == CLD_TRAPPED || status.si_code == CLD_STOPPED))
            return TRACEE_STOPPED;
        if (status.si_pid != 0) {
            if (!is_our_child)
                waitid(P_PID, (id_t)thread, &status, WEXITED | WNOHANG | __WALL);
            return TRACEE_GONE;
        }
        uint64_t remaining = clock_until(deadline);
        if (remaining == 0)
            return TRACEE_PENDING;
        struct timespec pause = timespec_of(MIN(remaining, LONGEST_SLEEP));
        sigtimedwait(&child_signal, NULL, &pause);
    }
}

void tracee_release(pid_t thread) {
    siginfo_t cause = {0};
    ptrace(PTRACE_GETSIGINFO, thread, NULL, &cause);
    bool is_our_stop = cause.si_code >> 8 == PTRACE_EVENT_STOP;
    if (is_our_stop && cause.si_signo == SIGTRAP)
        thread_restart_interrupted_call(thread);
    ptrace(PTRACE_DETACH, thread, NULL, GINT_TO_POINTER(is_our_stop ? 0 : cause.si_signo));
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
