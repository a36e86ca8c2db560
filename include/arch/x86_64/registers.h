// The registers of x86-64, and what GHC keeps in them (rts/include/stg/MachRegs/x86.h).
#pragma once

enum {
    X86_RAX = 0,
    X86_RDX = 1,
    X86_RBX = 3,
    X86_RSI = 4,
    X86_RDI = 5,
    X86_RBP = 6,
    X86_RSP = 7,
    X86_R9 = 9,
    X86_R12 = 12,
    X86_R13 = 13,
    X86_R14 = 14,
    X86_R15 = 15,
    X86_RIP = 16,
    REGISTER_COUNT,

    REGISTER_PC = X86_RIP,
    REGISTER_SP = X86_RSP,
    REGISTER_FRAME_POINTER = X86_RBP,
    REGISTER_ARGUMENT_1 = X86_RDI,
    REGISTER_ARGUMENT_2 = X86_RSI,
    REGISTER_ARGUMENT_3 = X86_RDX,
    REGISTER_ARGUMENT_6 = X86_R9,
    STG_SP = X86_RBP,
    STG_SP_LIMIT = X86_R15,
    STG_HP = X86_R12,
    STG_BASE = X86_R13,
    STG_R1 = X86_RBX,

    USER_64_BIT_CODE_SEGMENT = 0x33,
};

// An initializer for an array of them, from a structure that has the kernel's names.
#define REGISTERS_IN_DWARF_ORDER(r)                                                                \
    {                                                                                              \
        (r).rax, (r).rdx, (r).rcx, (r).rbx, (r).rsi, (r).rdi, (r).rbp, (r).rsp, (r).r8, (r).r9,    \
            (r).r10, (r).r11, (r).r12, (r).r13, (r).r14, (r).r15, (r).rip                          \
    }
