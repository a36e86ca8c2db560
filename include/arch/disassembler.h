// Capstone, with a decoder for each thread and CPU. Only `arch` includes this.
#pragma once

#include "arch/abi.h"
#include "base/bytes.h"

#include <capstone/capstone.h>

// The instruction that `code` starts with, or NULL. It is valid until this thread decodes another.
// Those of x86-64 have their details, with the operands in AT&T order: the destination is last.
const cs_insn *disassemble(Architecture architecture, Bytes code, uint64_t address);
// Its text, with each of the `count` pairs of `names` applied to the operands in turn.
char *disassembly_text(const cs_insn *instruction, const char *const names[][2], size_t count);
