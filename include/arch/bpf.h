// What the BPF program must know of the kernel's view of the CPU. Every CPU defines:
//
//   struct thread_struct      with the field that THREAD_POINTER(task) reads
//   FOR_EACH_REGISTER         see X86_64_FOR_EACH_REGISTER
//   registers_are_users()     whether SavedRegisters were saved in user space
//   registers_are_64_bit()    and by a 64-bit program
//   registers_show_above()    whether the flags say "above", as after a heap check that fails
//   struct pt_regs___of_syscall, with the fields that SYSCALL_NUMBER and SYSCALL_ARGUMENT_1 to 4
//   read
#pragma once

#include <linux/bpf_perf_event.h>
#include <linux/types.h>

// The start of the kernel's pt_regs.
typedef bpf_user_pt_regs_t SavedRegisters;

#if defined(__TARGET_ARCH_arm64)
#include "arch/aarch64/bpf.h"
#else
#include "arch/x86_64/bpf.h"
#endif

// Into the order of registers.h. The verifier wants a program's context read at fixed offsets.
static inline __attribute__((always_inline)) void
registers_copy(__u64 *out, const volatile SavedRegisters *saved) {
#define COPY_REGISTER(place, dwarf_number, word) out[place] = ((const volatile __u64 *)saved)[word];
    FOR_EACH_REGISTER(COPY_REGISTER)
#undef COPY_REGISTER
}
