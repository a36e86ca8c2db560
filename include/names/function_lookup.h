// From a name that reports print to the addresses at which that function is entered.
#pragma once

#include "names/namer.h"

typedef struct {
    uint64_t address; // as linked
    bool is_haskell;
    bool is_wrapper; // it goes on to another of the entries, so one call may pass through both
} FunctionEntry;

// Of FunctionEntry; empty if the file has no such function. `written` may also be a linker symbol,
// or a private function's name without its users.
GArray *function_lookup(Namer *namer, const char *written);
// Of uint64_t, sorted: the code of the thunks, or else the functions, that are built in the heap
// and have that name.
GArray *function_lookup_closures(Namer *namer, const char *name, bool are_thunks);
// Merges the file's names that are most like `name` into `nearest`, which owns its strings and
// keeps the best few, best first.
void function_lookup_nearest(Namer *namer, const char *name, GPtrArray *nearest);
