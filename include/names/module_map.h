// Which module each stretch of a file's Haskell code belongs to, and that module's bindings. A
// module is read when it is first asked about, and the result is kept.
#pragma once

#include "names/bindings.h"
#include "names/recovered_names.h"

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
                             const GArray *symbols, const RecoveredNames *recovered);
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
