// The CPU's registers, numbered as DWARF numbers them. The BPF program includes this too.
// Code outside `arch` uses only the names of roles, which every CPU defines:
//
//   REGISTER_PC, REGISTER_SP   the instruction pointer, and the C stack pointer
//   REGISTER_FRAME_POINTER     of the C functions that keep one
//   STG_SP, STG_SP_LIMIT       the Haskell stack pointer, and its limit
//   STG_HP, STG_BASE, STG_R1   the heap pointer, the capability's register table, the first value
//   REGISTER_ARGUMENT_1 to _3  and _6: a C function's arguments, as it is entered
#pragma once

#include "arch/x86_64/registers.h"

typedef struct {
    unsigned long values[REGISTER_COUNT];
} Registers;
