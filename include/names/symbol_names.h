// Names from a table of symbols, be it the binary's own or one recovered from archives.
#pragma once

#include "binary/symbols.h"
#include "profile/frame.h"

// Improves `frame` where the symbol that covers `address` knows more than it says, and returns it.
const Symbol *symbol_name_haskell(const GArray *symbols, const Binary *binary, uint64_t address,
                                  uint64_t procedure, Frame *frame);

// Local code gets only the module of the symbol above it, which is where GHC puts a closure's
// owner. For a table that has all of a file's global symbols.
void symbol_name_by_neighbour(const GArray *symbols, uint64_t address, Frame *frame);

// A C, C++ or Rust symbol as a programmer would write it, without parameters or version.
Text symbol_demangled(const char *symbol);
