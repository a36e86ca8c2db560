#include "arch/native.h"

#if defined(__aarch64__)
#include "arch/aarch64/machine.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/utsname.h>

// In glibc's `struct pthread` (nptl/descr.h), the list follows 24 unused words, two links and the
// thread's id. The word before it points back to it, or to the last mutex on it.
#define ROBUST_LIST_IN_DESCRIPTOR 224
#define DESCRIPTOR_ALIGNMENT 16

static bool read_set(pid_t thread, uint32_t type, ThreadRegisters *out) {
    uint64_t words[ARM_STATE + 1];
    struct iovec set = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, thread, as_key(type), &set) != 0)
        return false;
    // A 32-bit program has a shorter set.
    if (!aarch64_machine.read_register_set(type, (Bytes){set.iov_base, set.iov_len}, out))
        *out = (ThreadRegisters){.architecture = ARCHITECTURE_AARCH64};
    return true;
}

bool thread_registers_read(pid_t thread, ThreadRegisters *out) {
    return read_set(thread, NT_PRSTATUS, out) &&
           (!out->is_64_bit || read_set(thread, NT_ARM_TLS, out));
}

uint64_t thread_descriptor_holding(const Memory *memory, uint64_t robust_list) {
    uint64_t descriptor = robust_list - ROBUST_LIST_IN_DESCRIPTOR;
    return descriptor % DESCRIPTOR_ALIGNMENT == 0 && memory_field(memory, robust_list - 8, 8)
               ? descriptor
               : 0;
}

// A call's result replaces its first argument, and by the time of the stop the kernel has forgotten
// what that was.
const bool can_restart_interrupted_calls = false;

void thread_restart_interrupted_call(pid_t thread) {}

// The other registers are as they were at the call, whose instruction lies just before the PC.
void thread_repeat_interrupted_call(pid_t thread, const uint64_t *arguments) {
    struct user_regs_struct saved;
    struct iovec set = {&saved, sizeof saved};
    if (ptrace(PTRACE_GETREGSET, thread, as_key(NT_PRSTATUS), &set) != 0 ||
        set.iov_len != sizeof saved || (int64_t)saved.regs[0] != -EINTR ||
        memcmp(&saved.regs[1], &arguments[1], 5 * sizeof *arguments) != 0)
        return;
    saved.regs[0] = arguments[0];
    saved.pc -= sizeof(uint32_t);
    ptrace(PTRACE_SETREGSET, thread, as_key(NT_PRSTATUS), &set);
}

// The kernel must step the program over the write. Before Linux 6.6 it did not if the watchpoint
// had a BPF program, so the program hit it again for ever. The fix was put into 6.1.55 and 6.5.5.
bool watchpoints_are_safe(GError **error) {
    struct utsname system;
    uname(&system);
    // Debian 12 calls every kernel 6.1.0, and gives the real number after its own name.
    const char *debian = strstr(system.version, "Debian ");
    const char *release = debian ? debian + strlen("Debian ") : system.release;
    return strverscmp(release, "6.5.5") >= 0 ||
           (strverscmp(release, "6.1.55") >= 0 && strverscmp(release, "6.2") < 0) ||
           fail(error,
                "on aarch64, the watchpoints of Linux %.*s would hang it; use 6.1.55 or a later "
                "6.1, "
                "or else 6.5.5 or later",
                (int)strcspn(release, " "), release);
}
#endif
