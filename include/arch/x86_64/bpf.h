// The x86-64 part of arch/bpf.h.
#pragma once

#include "arch/x86_64/registers.h"

struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));

struct pt_regs___of_syscall {
    unsigned long di, si, dx, r10, orig_ax;
} __attribute__((preserve_access_index));

#define SYSCALL_NUMBER(registers) ((registers)->orig_ax)
#define SYSCALL_ARGUMENT_1(registers) ((registers)->di)
#define SYSCALL_ARGUMENT_1_AT_EXIT SYSCALL_ARGUMENT_1
#define SYSCALL_ARGUMENT_2(registers) ((registers)->si)
#define SYSCALL_ARGUMENT_3(registers) ((registers)->dx)
#define SYSCALL_ARGUMENT_4(registers) ((registers)->r10)

#define THREAD_POINTER(task) ((task)->thread.fsbase)
#define FOR_EACH_REGISTER X86_64_FOR_EACH_REGISTER
#define USER_PRIVILEGE 3

// Both read the whole of `cs`, because the verifier refuses a narrow read of a program's context.
static inline __attribute__((always_inline)) int
registers_are_users(const volatile SavedRegisters *saved) {
    return (saved->cs & USER_PRIVILEGE) == USER_PRIVILEGE;
}

static inline __attribute__((always_inline)) int
registers_are_64_bit(const volatile SavedRegisters *saved) {
    return (__u16)saved->cs == USER_64_BIT_CODE_SEGMENT;
}

static inline __attribute__((always_inline)) int
registers_show_above(const volatile SavedRegisters *saved) {
    enum { CARRY = 1, ZERO = 0x40 };
    return !(saved->eflags & (CARRY | ZERO));
}
