#include "arch/thread_registers.h"

#include <errno.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

// The kernel restarts a call that ends in this code, unless a signal handler is to run.
#define ERESTARTNOHAND 514

static ThreadRegisters convert(const struct user_regs_struct *saved) {
    return (ThreadRegisters){
        {REGISTERS_IN_DWARF_ORDER(*saved)}, saved->fs_base, saved->cs == USER_64_BIT_CODE_SEGMENT};
}

bool thread_registers_read(pid_t thread, ThreadRegisters *out) {
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &saved) != 0)
        return false;
    *out = convert(&saved);
    return true;
}

bool thread_registers_from_note(Bytes note, pid_t *thread, ThreadRegisters *out) {
    struct elf_prstatus status;
    struct user_regs_struct saved;
    if (note.size < sizeof status)
        return false;
    memcpy(&status, note.data, sizeof status);
    memcpy(&saved, status.pr_reg, sizeof saved);
    *thread = status.pr_pid;
    *out = convert(&saved);
    return true;
}

// The descriptor starts at the thread pointer. The ABI has its first word point to itself, and
// glibc its third too (tcbhead_t, in sysdeps/x86_64/nptl/tls.h).
uint64_t thread_pointer_among(const uint64_t *words, size_t count, uint64_t address) {
    for (size_t i = 0; i + 2 < count; i++) {
        if (words[i] == address + i * sizeof *words && words[i + 2] == words[i])
            return words[i];
    }
    return 0;
}

// Calls such as epoll_wait fail with EINTR after any stop, where others restart.
void thread_restart_interrupted_call(pid_t thread) {
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &saved) != 0 || (int64_t)saved.orig_rax < 0 ||
        (int64_t)saved.rax != -EINTR || saved.orig_rax == SYS_close)
        return;
    saved.rax = (uint64_t)-ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread, NULL, &saved);
}
