// Decoding one x86-64 instruction at a time.
#pragma once

#include "binary/binary.h"

#include <capstone/capstone.h>

// The instruction at `address`, in AT&T syntax with details, or NULL.
// It is valid until this thread's next call.
const cs_insn *disassemble(const Binary *binary, uint64_t address);

bool instruction_is_in(const cs_insn *instruction, cs_group_type group);
// Where a direct jump or call goes, or 0.
uint64_t instruction_branch_target(const cs_insn *instruction);
// The address that an operand names, as an immediate or relative to rip; or 0.
uint64_t operand_address(const cs_insn *instruction, const cs_x86_op *operand);
