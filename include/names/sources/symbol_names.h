// Names from a table of symbols, be it the binary's own or one recovered from archives.
#pragma once

#include "binary/symbols.h"
#include "profile/frame.h"
#include "rts/files/code_index.h"

// Improves `frame` where the symbol that covers `address` knows more than it says, and returns it.
const Symbol *symbol_name_haskell(const GArray *symbols, const Binary *binary, uint64_t address,
                                  uint64_t procedure, Frame *frame);

// -fexpose-internal-symbols gives each private procedure a symbol with no size, which lies at the
// start of its info table and not at its entry.
bool symbol_is_exposed(const Symbol *symbol);
// The symbol, exposed or not, of the procedure at `entry`; or NULL.
const Symbol *symbol_of_procedure(const GArray *symbols, const CodeIndex *index, uint64_t entry);
// Names `frame` after that symbol, unless it has an exact name.
void symbol_name_exposed(const GArray *symbols, const CodeIndex *index, uint64_t entry,
                         Frame *frame);
// The binding as frames spell it. NULL if it has no telling name, or is not of `module`.
// `symbols` is NULL for a closure's symbol. Safe on any thread.
char *symbol_binding(const GArray *symbols, const Binary *binary, const Symbol *symbol,
                     const char *module);

// How much of the symbol of hand-written Cmm is shown.
size_t cmm_name_length(const char *symbol);
// A C, C++ or Rust symbol as a programmer would write it, without parameters or version.
Text symbol_demangled(const char *symbol);
