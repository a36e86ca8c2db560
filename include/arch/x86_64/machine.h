// The x86-64 Machine and its parts. Only `arch` includes this.
#pragma once

#include "arch/machine.h"

extern const Machine x86_64_machine;

bool x86_64_decode(Bytes code, uint64_t address, Instruction *out);
bool x86_64_next_reference(Bytes code, uint64_t address, size_t limit, size_t *offset,
                           Reference *out);
RelocationEffect x86_64_relocation_effect(uint64_t type);
