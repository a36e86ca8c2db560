// Capstone's own view of an x86-64 instruction. Only `arch` includes this.
#pragma once

#include "arch/disassembler.h"

bool x86_64_is_in_group(const cs_insn *instruction, cs_group_type group);
// Where a direct jump or call goes, or 0.
uint64_t x86_64_branch_target(const cs_insn *instruction);
