// What is read to find a module's bindings.
#pragma once

#include "binary/pointers.h"
#include "binary/symbols.h"
#include "rts/files/code_index.h"

// All of it is only read, so any thread may do that.
typedef struct {
    const CodeIndex *index;
    const Pointers *pointers;
    Extent code;
    const char *module;     // symbols of any other module are passed over
    const GArray *symbols;  // of the file's code
    const GArray *closures; // of Symbol: the module's own, sorted
} BindingsQuery;
