// Decoding a binary's code, one instruction at a time.
#pragma once

#include "binary/binary.h"

// False unless an instruction lies at `address`. Absolute operands are kept only if the file is
// linked at a fixed address and they point into it; a constant that happens to do so is kept too.
bool instruction_at(const Binary *binary, uint64_t address, Instruction *out);
// A stub of the PLT jumps through a slot of the GOT. Returns the slot's address, or 0.
uint64_t stub_slot(const Binary *binary, uint64_t stub);
