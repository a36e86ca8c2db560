// What the runtime calls closures, and which of them change after they are made.
#pragma once

#include "rts/closure.h"

typedef enum {
    MUTATES_NEVER,
    MUTATES_ONE_WAY, // never back to what it was: a thunk is evaluated, a byte array shrunk
    MUTATES_FREELY,
} Mutability;

// As +RTS -hT has it: THUNK_1_0, MUT_VAR_CLEAN.
const char *closure_type_name(uint32_t type);
// Without what only matters to the collector: THUNK, MUT_VAR.
const char *closure_family_name(uint32_t type);
// As "unit:Module.Name", or NULL. It is kept in stripped programs too.
char *closure_constructor_name(const Memory *memory, const RtsLayout *layout, uint64_t code);
// The address by which +RTS -hi and the eventlog know the closures that start with `code`.
uint64_t closure_profile_address(uint64_t code);
Mutability closure_mutability(uint32_t type);
