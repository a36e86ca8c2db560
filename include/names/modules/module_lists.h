// Lists a file's modules from what one source of names knows.
#pragma once

#include "names/modules/module.h"
#include "names/recovery/recovered_names.h"

// Holds the strings and the lists of closures that Modules point to.
typedef struct ModuleStore ModuleStore;

ModuleStore *module_store_create(void);
void module_store_destroy(ModuleStore *store);

// Files the `_closure` symbols among `symbols` under their modules.
void module_store_add_closures(ModuleStore *store, const GArray *symbols);

// Both are arrays of Module, sorted. The first needs a table with all the file's global symbols.
GArray *modules_of_symbols(ModuleStore *store, const Binary *binary, const GArray *symbols);
GArray *modules_of_spans(ModuleStore *store, const GArray *spans, const GArray *symbols,
                         bool are_guesses);
