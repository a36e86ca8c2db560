// Capstone's own view of an x86-64 instruction. Only `arch` includes this.
#pragma once

#include "base/bytes.h"

#include <capstone/capstone.h>

// The instruction that `code` starts with, or NULL. Its operands are in AT&T order, with the
// destination last. It is valid until this thread decodes another.
const cs_insn *x86_64_disassemble(Bytes code, uint64_t address);
bool x86_64_is_in_group(const cs_insn *instruction, cs_group_type group);
// Where a direct jump or call goes, or 0.
uint64_t x86_64_branch_target(const cs_insn *instruction);
