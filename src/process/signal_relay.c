// A signal may be sent to ghc-spy alone, or to its whole process group or cgroup, as a terminal,
// `timeout` and systemd do. In the second case the command has it too, and must not get it again:
// a Haskell program takes a second SIGINT as an order to die without cleaning up.
//
// The kernel does not tell the receiver which case it is. So a helper process stays in our group
// with all signals blocked, and we ask it whether it was sent the same one.
#include "process/signal_relay.h"

#include "base/clock.h"
#include "process/procfs.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

// A sender that goes through processes one by one reaches them all within this time.
#define SENDING_TIME (50 * MILLISECOND)

// Static, because the signals' thread uses it for as long as ghc-spy runs.
static struct {
    pid_t command;
    int command_handle;
    pid_t helper;
    int channel;
    int shared_signal; // the latest that the helper got too
    uint64_t shared_until;
} relay;

// So that `pkill ghc-spy`, with or without -f, does not reach it and pass for a group's signal.
static void change_name(void) {
    size_t size = 0;
    auto_fd self = procfs_open(getpid());
    g_autofree char *arguments = procfs_read(self, "cmdline", &size);
    if (arguments && strcmp(arguments, program_invocation_name) == 0)
        memset(program_invocation_name, 0, size);
    prctl(PR_SET_NAME, "signal-relay");
}

static G_GNUC_NORETURN void run_helper(int channel) {
    change_name();
    dup2(channel, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    const struct timespec patience = timespec_of(SENDING_TIME);
    for (char number; read(STDIN_FILENO, &number, 1) == 1;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        char has_it = sigtimedwait(&wanted, NULL, &patience) > 0 ? 1 : 0;
        send(STDIN_FILENO, &has_it, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool helper_has(int signal_number) {
    char byte = (char)signal_number;
    return send(relay.channel, &byte, 1, MSG_NOSIGNAL) == 1 &&
           recv(relay.channel, &byte, 1, 0) == 1 && byte;
}

static void send_to_command(int signal_number) {
    if (relay.command_handle >= 0)
        syscall(SYS_pidfd_send_signal, relay.command_handle, signal_number, NULL, 0);
    else
        kill(relay.command, signal_number);
}

// `timeout` signals its child and then its group, so we may get one signal twice.
static bool on_signal(void *unused, const siginfo_t *signal) {
    bool is_repeat = signal->si_signo == relay.shared_signal && clock_until(relay.shared_until) > 0;
    bool is_shared = helper_has(signal->si_signo) || is_repeat;
    if (is_repeat)
        return false;
    if (is_shared) {
        relay.shared_signal = signal->si_signo;
        relay.shared_until = clock_now() + SENDING_TIME;
    }
    if (!is_shared || getpgid(relay.command) != getpgrp())
        send_to_command(signal->si_signo);
    return true;
}

// The command is given its time until a second signal. The exit of PID 1 would kill it.
static bool must_stay(void *unused) {
    return relay.command_handle >= 0 && (signals_received() < 2 || getpid() == 1) &&
           poll(&(struct pollfd){relay.command_handle, POLLIN}, 1, 0) == 0;
}

SignalHooks signal_relay_start(pid_t command) {
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &earlier);
    int ends[2] = {-1, -1};
    relay.helper = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (relay.helper == 0)
        run_helper(ends[1]);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    fd_close(&ends[1]);
    relay.channel = ends[0];
    setsockopt(relay.channel, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 2},
               sizeof(struct timeval));
    relay.command = command;
    relay.command_handle = process_handle_open(command);
    return (SignalHooks){on_signal, must_stay};
}

void signal_relay_stop(void) {
    if (relay.helper > 0 && waitpid(relay.helper, NULL, WNOHANG) == 0) {
        kill(relay.helper, SIGKILL);
        waitpid(relay.helper, NULL, 0);
    }
    relay.helper = 0;
}
