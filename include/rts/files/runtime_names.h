// Names the functions of a runtime that has no symbols, from its code alone.
#pragma once

#include "binary/symbols.h"
#include "rts/files/runtime_code.h"

// Of Symbol, sorted, under GHC's own names, which last as long as the binary. A function whose
// clues do not settle its name is left out.
GArray *runtime_names_find(const Binary *binary, const GArray *functions,
                           const RuntimeCode *runtime);
