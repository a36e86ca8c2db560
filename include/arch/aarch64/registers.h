// The registers of aarch64, and what GHC keeps in them (rts/include/stg/MachRegs/arm64.h).
#pragma once

#include "arch/registers.h"

// As instructions, DWARF and the kernel's user_pt_regs all number them.
enum {
    ARM_SYSTEM_CALL = 8,
    ARM_STUB_ADDRESS = 16, // this and the next are free for the linker's stubs to use
    ARM_STUB_TARGET = 17,
    ARM_FIRST_CALLEE_SAVED = 19,
    ARM_STG_BASE = 19,
    ARM_STG_SP = 20,
    ARM_STG_HP = 21,
    ARM_STG_R1 = 22, // R2 to R6 follow
    ARM_STG_SP_LIMIT = 28,
    ARM_FP = 29,
    ARM_LINK = 30,
    ARM_SP = 31, // in some instructions, the register that is always zero
    ARM_PC = 32,
    ARM_STATE = 33, // only a word of user_pt_regs
};

#define ARM_OTHER(index) (FIRST_OTHER_REGISTER + (index))

// Calls DO with each register's place in Registers, and twice with its number. See
// X86_64_FOR_EACH_REGISTER.
// clang-format off
#define AARCH64_FOR_EACH_REGISTER(DO)                                                              \
    DO(REGISTER_ARGUMENT_1, 0, 0) DO(REGISTER_ARGUMENT_2, 1, 1) DO(REGISTER_ARGUMENT_3, 2, 2)      \
    DO(ARM_OTHER(1), 3, 3)        DO(ARM_OTHER(2), 4, 4)        DO(REGISTER_ARGUMENT_6, 5, 5)      \
    DO(ARM_OTHER(3), 6, 6)        DO(ARM_OTHER(4), 7, 7)        DO(ARM_OTHER(5), 8, 8)             \
    DO(ARM_OTHER(6), 9, 9)        DO(ARM_OTHER(7), 10, 10)      DO(ARM_OTHER(8), 11, 11)           \
    DO(ARM_OTHER(9), 12, 12)      DO(ARM_OTHER(10), 13, 13)     DO(ARM_OTHER(11), 14, 14)          \
    DO(ARM_OTHER(12), 15, 15)     DO(ARM_OTHER(13), 16, 16)     DO(ARM_OTHER(14), 17, 17)          \
    DO(ARM_OTHER(15), 18, 18)     DO(STG_BASE, 19, 19)          DO(STG_SP, 20, 20)                 \
    DO(STG_HP, 21, 21)            DO(STG_R1, 22, 22)            DO(ARM_OTHER(16), 23, 23)          \
    DO(ARM_OTHER(17), 24, 24)     DO(ARM_OTHER(18), 25, 25)     DO(ARM_OTHER(19), 26, 26)          \
    DO(ARM_OTHER(20), 27, 27)     DO(STG_SP_LIMIT, 28, 28)      DO(ARM_FRAME_POINTER, 29, 29)      \
    DO(REGISTER_LINK, 30, 30)     DO(REGISTER_SP, 31, 31)       DO(REGISTER_PC, 32, 32)
// clang-format on

#define ARM_FRAME_POINTER ARM_OTHER(0)
