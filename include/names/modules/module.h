// One Haskell module in a file.
#pragma once

#include "names/modules/bindings.h"

typedef enum {
    MODULE_CERTAIN,
    MODULE_GUESSED,
    MODULE_DOUBTFUL, // only its package is worth showing
} ModuleCertainty;

typedef struct {
    Extent certain; // the code that is surely its own
    Extent code;    // and all that may be, up to its neighbours'
    const char *name;
    const char *unit; // NULL for the main one
    ModuleCertainty certainty;
    const GArray *symbols;
    const GArray *closures;
    Bindings *bindings; // use module_map_bindings
    bool is_queued;
} Module;
