// The little that must be known of an instruction to hash code and to follow its references.
// Whole modules are read in this way, so it is much faster than decoding in full.
#pragma once

#include "arch/machine.h"

// False unless an instruction lies at `address`.
bool instruction_outline(const Machine *machine, const CodeRange *code, uint64_t address,
                         AbsoluteRange absolute, Outline *out);

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 29;
}
