// Which module each stretch of a file's Haskell code belongs to, and that module's bindings. A
// module is read when it is first asked about, and the result is kept.
#pragma once

#include "names/modules/module.h"
#include "names/recovery/recovered_names.h"

// Where an address is. What is not known is NULL.
typedef struct {
    const Module *module;
    const Binding *binding;
    uint64_t procedure;
    bool is_pending; // a module is still being read; ask again after module_map_has_news
} Place;

typedef struct ModuleMap ModuleMap;

// All arguments must outlive the map. `recovered` may be NULL.
ModuleMap *module_map_create(const CodeIndex *index, const Pointers *pointers,
                             const GArray *symbols, const GArray *closures,
                             const RecoveredNames *recovered);
void module_map_destroy(ModuleMap *map);

// With `may_defer`, a large module is left to another thread.
Place module_map_find(ModuleMap *map, uint64_t address, bool may_defer);
// The module that is likeliest to hold `address`, without reading any; or NULL.
const Module *module_map_likeliest(const ModuleMap *map, uint64_t address);
// Whether the other thread has finished a module since the last call.
bool module_map_has_news(ModuleMap *map);

// Of Module pointers; free the array.
GPtrArray *module_map_modules(const ModuleMap *map);
const Bindings *module_map_bindings(const ModuleMap *map, Module *module);
