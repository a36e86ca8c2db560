// The little that must be known of an instruction to hash code and to follow its references.
// Whole modules are read in this way, so it is much faster than decoding in full.
#pragma once

#include "arch/machine.h"

typedef struct {
    uint8_t size;
    bool is_padding;
    bool is_jump;        // a direct one, conditional or not
    bool is_bookkeeping; // it moves or checks the Haskell stack or heap pointer
    uint8_t address_count;
    uint64_t addresses[MAX_ADDRESS_OPERANDS]; // a jump's or call's target is one too
    uint64_t shape;    // equal for equal instructions, wherever they and their targets were linked
    uint64_t constant; // its immediate operand unless that is an address or has 64 bits; or 0
} Outline;

// The range in which a number counts as an address. Empty for a position-independent file.
typedef struct {
    uint64_t start;
    uint64_t size;
} AbsoluteRange;

// False unless `code`, which lies at `address`, starts with an instruction.
bool instruction_outline(const Machine *machine, Bytes code, uint64_t address,
                         AbsoluteRange absolute, Outline *out);

// The same, for only the instructions that GHC emits often.
bool x86_64_outline_common(Bytes code, uint64_t address, AbsoluteRange absolute, Outline *out);

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 29;
}
