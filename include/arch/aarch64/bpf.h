// The aarch64 part of arch/bpf.h.
#pragma once

#include "arch/aarch64/registers.h"

struct thread_struct {
    struct {
        unsigned long tp_value;
    } __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));

struct pt_regs___of_syscall {
    __u64 regs[31];
    __u64 orig_x0;
    __s32 syscallno;
} __attribute__((preserve_access_index));

#define SYSCALL_NUMBER(registers) ((__u32)(registers)->syscallno)
#define SYSCALL_ARGUMENT_1(registers) ((registers)->regs[0])
#define SYSCALL_ARGUMENT_1_AT_EXIT(registers) ((registers)->orig_x0) // the result is in x0 by then
#define SYSCALL_ARGUMENT_2(registers) ((registers)->regs[1])
#define SYSCALL_ARGUMENT_3(registers) ((registers)->regs[2])
#define SYSCALL_ARGUMENT_4(registers) ((registers)->regs[3])

// A program sets its thread pointer without the kernel, which saves it whenever the thread leaves
// its CPU. It is set once, so this is right for all but the first moments of a main thread.
#define THREAD_POINTER(task) ((task)->thread.uw.tp_value)
#define FOR_EACH_REGISTER AARCH64_FOR_EACH_REGISTER

static inline __attribute__((always_inline)) int
registers_are_users(const volatile SavedRegisters *saved) {
    return (saved->pstate & PSR_MODE_MASK) == PSR_MODE_EL0t;
}

static inline __attribute__((always_inline)) int
registers_are_64_bit(const volatile SavedRegisters *saved) {
    return !(saved->pstate & PSR_MODE32_BIT);
}

static inline __attribute__((always_inline)) int
registers_show_above(const volatile SavedRegisters *saved) {
    return (saved->pstate & (PSR_C_BIT | PSR_Z_BIT)) == PSR_C_BIT;
}
