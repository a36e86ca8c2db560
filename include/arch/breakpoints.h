// What choosing a place for a breakpoint needs to know about this CPU's instructions.
#pragma once

#include "arch/instruction.h"

// Whether the kernel's uprobes emulate it. They step through any other, which takes a second trap.
bool instruction_is_emulated(const Instruction *instruction);
// Whether it compares something with Haskell's stack limit, or with its heap limit, which lies at
// that offset from the base register.
bool instruction_checks_limit(const Instruction *instruction, int64_t heap_limit);
// For the conditional jump after such a check: whether it is taken when there is room.
bool instruction_jumps_if_room(const Instruction *instruction);
