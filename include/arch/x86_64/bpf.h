#pragma once

#include "arch/registers.h"

#include <asm/ptrace.h>
#include <linux/types.h>

struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));

#define THREAD_POINTER(task) ((task)->thread.fsbase)
#define USER_PRIVILEGE 3

static inline __attribute__((always_inline)) void
registers_copy(__u64 *out, const volatile struct pt_regs *saved) {
    const __u64 registers[REGISTER_COUNT] = REGISTERS_IN_DWARF_ORDER(*saved);
    __builtin_memcpy(out, registers, sizeof registers);
}

// Both read the whole of `cs`, because the verifier refuses a narrow read of a program's context.
static inline __attribute__((always_inline)) int
registers_are_users(const volatile struct pt_regs *saved) {
    return (saved->cs & USER_PRIVILEGE) == USER_PRIVILEGE;
}

static inline __attribute__((always_inline)) int
registers_are_64_bit(const volatile struct pt_regs *saved) {
    return (__u16)saved->cs == USER_64_BIT_CODE_SEGMENT;
}
