// The registers of x86-64, and what GHC keeps in them (rts/include/stg/MachRegs/x86.h).
#pragma once

#include "arch/registers.h"

enum {
    X86_RIP = REGISTER_PC,
    X86_RSP = REGISTER_SP,
    X86_RBP = STG_SP,
    X86_R15 = STG_SP_LIMIT,
    X86_R12 = STG_HP,
    X86_R13 = STG_BASE,
    X86_RBX = STG_R1,
    X86_RDI = REGISTER_ARGUMENT_1,
    X86_RSI = REGISTER_ARGUMENT_2,
    X86_RDX = REGISTER_ARGUMENT_3,
    X86_R9 = REGISTER_ARGUMENT_6,
    X86_RAX = FIRST_OTHER_REGISTER,
    X86_RCX,
    X86_R8,
    X86_R10,
    X86_R11,
    X86_R14,
};

// Calls DO with each register, its number in DWARF, and the word that holds it in the kernel's
// structures: pt_regs, and the user_regs_struct of ptrace and of core files.
// clang-format off
#define X86_64_FOR_EACH_REGISTER(DO)                                                               \
    DO(X86_RAX, 0, 10)  DO(X86_RDX, 1, 12)  DO(X86_RCX, 2, 11)  DO(X86_RBX, 3, 5)                  \
    DO(X86_RSI, 4, 13)  DO(X86_RDI, 5, 14)  DO(X86_RBP, 6, 4)   DO(X86_RSP, 7, 19)                 \
    DO(X86_R8, 8, 9)    DO(X86_R9, 9, 8)    DO(X86_R10, 10, 7)  DO(X86_R11, 11, 6)                 \
    DO(X86_R12, 12, 3)  DO(X86_R13, 13, 2)  DO(X86_R14, 14, 1)  DO(X86_R15, 15, 0)                 \
    DO(X86_RIP, 16, 16)
// clang-format on

enum {
    // Other words of those structures.
    X86_CODE_SEGMENT_WORD = 17,
    X86_THREAD_POINTER_WORD = 21,
    X86_SAVED_WORDS = 27,

    USER_64_BIT_CODE_SEGMENT = 0x33,
};
