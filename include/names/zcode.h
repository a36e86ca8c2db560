// GHC's Z-encoding, which turns Haskell names into linker symbols.
#pragma once

#include "base/base.h"

// NULL if `encoded` is not a valid encoding.
char *zcode_decode(const char *encoded);

// A symbol of the form [unit_]Module_name_suffix, decoded.
typedef struct {
    char *unit; // NULL for the main unit
    char *module;
    char *name;
} HaskellSymbol;

// False for anything else, such as a symbol of the runtime.
bool haskell_symbol_parse(const char *symbol, HaskellSymbol *out);
void haskell_symbol_clear(HaskellSymbol *symbol);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HaskellSymbol, haskell_symbol_clear)
