// A stop ends whatever system call a thread sleeps in. For most calls (poll, select, nanosleep,
// futex) the kernel then resumes it with the time that was left. Those that signal(7) lists under
// "stop signals" fail with EINTR instead. We can have them restarted, but only with their whole
// timeout, so a thread that was stopped more often than that would never time out.
#include "process/sleeper.h"

#include "arch/native.h"
#include "process/process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// How often the thread has gone to sleep; 0 unless it is in one of those states now.
static uint64_t sleeps_if_in(int directory, const char *states) {
    g_autofree char *status = procfs_read(directory, "status", NULL);
    g_autofree char *state = procfs_value(status, "State");
    g_autofree char *sleeps = procfs_value(status, "voluntary_ctxt_switches");
    return state && sleeps && strchr(states, state[0]) ? g_ascii_strtoull(sleeps, NULL, 10) : 0;
}

// The file reads "running", or "CALL ARGUMENTS... SP PC", with no arguments if CALL is -1.
bool sleeper_read_call(int directory, Sleeper *out) {
    *out = (Sleeper){0};
    g_autofree char *line = procfs_read(directory, "syscall", NULL);
    g_auto(GStrv) words = g_strsplit(line ? line : "", " ", -1);
    size_t count = g_strv_length(words);
    if (count < 3)
        return false;
    out->call = strtol(words[0], NULL, 10);
    for (size_t i = 0; i < MIN(count - 3, G_N_ELEMENTS(out->arguments)); i++)
        out->arguments[i] = g_ascii_strtoull(words[i + 1], NULL, 16);
    out->stack_pointer = g_ascii_strtoull(words[count - 2], NULL, 16);
    out->instruction_pointer = g_ascii_strtoull(words[count - 1], NULL, 16);
    return true;
}

bool sleeper_read(int directory, Sleeper *out) {
    uint64_t sleeps = sleeps_if_in(directory, "SD");
    *out = (Sleeper){0};
    bool is_read = sleeps && sleeper_read_call(directory, out);
    out->sleeps = sleeps;
    return is_read;
}

bool sleeper_has_run(const Sleeper *sleeper, int directory) {
    return sleeps_if_in(directory, "SD") != sleeper->sleeps;
}

// The stop itself counts as a sleep, once the thread has left its CPU.
bool sleeper_was_woken_by_stop(const Sleeper *sleeper, int directory) {
    return sleeps_if_in(directory, "t") == sleeper->sleeps + 1;
}

bool sleeper_transfers(const Sleeper *sleeper) {
    switch (sleeper->call) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
        return true;
    default:
        return false;
    }
}

// Sockets have SO_RCVTIMEO and SO_SNDTIMEO, and terminals VTIME, which /proc does not show.
static bool may_time_out(int directory, uint64_t descriptor) {
    struct stat status;
    return procfs_descriptor_status(directory, (uint32_t)descriptor, &status) &&
           (S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode));
}

bool sleeper_has_fragile_timeout(const Sleeper *sleeper, int directory) {
    const uint64_t *arguments = sleeper->arguments;
    // Where a call cannot be restarted, a stop spoils one with no timeout as well.
    bool is_always = !can_restart_interrupted_calls;
    switch (sleeper->call) {
#ifdef SYS_epoll_wait // which newer CPUs' kernels lack
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return is_always || (int)arguments[3] > 0;
    case SYS_semop:
        return is_always;
    case SYS_rt_sigtimedwait:
        return is_always || arguments[2] != 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return is_always || arguments[3] != 0;
    case SYS_io_getevents:
    case SYS_io_pgetevents:
    case SYS_io_uring_enter:
        return is_always || arguments[4] != 0;
    default:
        return sleeper_transfers(sleeper) && may_time_out(directory, arguments[0]);
    }
}

// The kernel tells where a thread keeps its list of robust mutexes, which the C library puts in
// the thread's descriptor.
uint64_t thread_pointer_of(pid_t thread) {
    uint64_t list = 0;
    size_t list_size = 0;
    Memory memory = process_memory(thread);
    return syscall(SYS_get_robust_list, thread, &list, &list_size) == 0
               ? thread_descriptor_holding(&memory, list)
               : 0;
}

ThreadRegisters sleeper_registers(const Sleeper *sleeper, pid_t thread) {
    ThreadRegisters registers = {.thread_pointer = thread_pointer_of(thread),
                                 .is_64_bit = true,
                                 .architecture = NATIVE_ARCHITECTURE};
    registers.general.values[REGISTER_PC] = sleeper->instruction_pointer;
    registers.general.values[REGISTER_SP] = sleeper->stack_pointer;
    return registers;
}
