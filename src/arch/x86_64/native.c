#include "arch/native.h"

#if defined(__x86_64__)
#include "arch/x86_64/machine.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

// The kernel restarts a call that ends in this code, unless a signal handler is to run.
#define ERESTARTNOHAND 514
#define DESCRIPTOR_WORDS 256

bool thread_registers_read(pid_t thread, ThreadRegisters *out) {
    struct user_regs_struct saved;
    return ptrace(PTRACE_GETREGS, thread, NULL, &saved) == 0 &&
           x86_64_machine.read_register_set(NT_PRSTATUS,
                                            (Bytes){(const uint8_t *)&saved, sizeof saved}, out);
}

// The ABI has the descriptor's first word point to itself, and glibc its third too (tcbhead_t, in
// sysdeps/x86_64/nptl/tls.h).
uint64_t thread_descriptor_holding(const Memory *memory, uint64_t robust_list) {
    uint64_t words[DESCRIPTOR_WORDS];
    uint64_t address = robust_list - sizeof words;
    if (!memory_read(memory, address, words, sizeof words))
        return 0;
    for (size_t i = 0; i + 2 < DESCRIPTOR_WORDS; i++) {
        if (words[i] == address + i * sizeof *words && words[i + 2] == words[i])
            return words[i];
    }
    return 0;
}

const bool can_restart_interrupted_calls = true;

// Calls such as epoll_wait fail with EINTR after any stop, where others restart.
void thread_restart_interrupted_call(pid_t thread) {
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &saved) != 0 || (int64_t)saved.orig_rax < 0 ||
        (int64_t)saved.rax != -EINTR || saved.orig_rax == SYS_close)
        return;
    saved.rax = (uint64_t)-ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread, NULL, &saved);
}

void thread_repeat_interrupted_call(pid_t thread, const uint64_t *arguments) {}

bool watchpoints_are_safe(GError **error) {
    return true;
}
#endif
