#include "names/modules/module_map.h"

#include "names/modules/module_lists.h"

#include <stdatomic.h>

// Reading this much code takes about a millisecond.
#define SMALL_MODULE_BYTES (64 * KIB)
// Of the modules that may own the code in one gap.
#define MAX_CANDIDATES 8

// What is certain comes first.
enum { FROM_ARCHIVES, FROM_SYMBOLS, FROM_GUESSES, LIST_COUNT };

struct ModuleMap {
    const CodeIndex *index;
    const Pointers *pointers;
    ModuleStore *store;
    GArray *lists[LIST_COUNT];
    GThreadPool *reader;
    atomic_size_t queued_count;
    atomic_bool has_news;
};

ModuleMap *module_map_create(const CodeIndex *index, const Pointers *pointers,
                             const GArray *symbols, const GArray *closures,
                             const RecoveredNames *recovered) {
    ModuleMap *map = g_new(ModuleMap, 1);
    *map = (ModuleMap){index, pointers, module_store_create()};

    module_store_add_closures(map->store, closures);
    map->lists[FROM_SYMBOLS] = modules_of_symbols(map->store, index->binary, symbols);
    if (recovered) {
        module_store_add_closures(map->store, recovered->symbols);
        map->lists[FROM_ARCHIVES] =
            modules_of_spans(map->store, recovered->modules, recovered->symbols, false);
        map->lists[FROM_GUESSES] =
            modules_of_spans(map->store, recovered->guesses, recovered->symbols, true);
    }
    return map;
}

void module_map_destroy(ModuleMap *map) {
    if (!map)
        return;
    if (map->reader)
        g_thread_pool_free(map->reader, true, true);
    g_autoptr(GPtrArray) modules = module_map_modules(map);
    FOR_EACH (Module *, module, modules)
        bindings_destroy(module->bindings);
    for (size_t i = 0; i < LIST_COUNT; i++)
        g_clear_pointer(&map->lists[i], g_array_unref);
    module_store_destroy(map->store);
    g_free(map);
}

GPtrArray *module_map_modules(const ModuleMap *map) {
    GPtrArray *modules = g_ptr_array_new();
    for (size_t i = 0; i < LIST_COUNT; i++) {
        for (guint j = 0; map->lists[i] && j < map->lists[i]->len; j++)
            g_ptr_array_add(modules, &g_array_index(map->lists[i], Module, j));
    }
    return modules;
}

// If the other thread is reading the module, this waits for it.
const Bindings *module_map_bindings(const ModuleMap *map, Module *module) {
    if (g_once_init_enter(&module->bindings)) {
        BindingsQuery query = {map->index,   map->pointers,   module->code,
                               module->name, module->symbols, module->closures};
        g_once_init_leave(&module->bindings, bindings_find(&query));
    }
    return module->bindings;
}

static void read_in_background(void *module, void *context) {
    ModuleMap *map = context;
    module_map_bindings(map, module);
    map->has_news = true;
    if (--map->queued_count == 0)
        binary_release_pages(map->index->binary);
}

// Returns false if the module can be used at once.
static bool defer(ModuleMap *map, Module *module) {
    if (g_atomic_pointer_get(&module->bindings) ||
        module->code.end - module->code.start < SMALL_MODULE_BYTES)
        return false;
    if (!map->reader)
        map->reader = g_thread_pool_new(read_in_background, map, 1, false, NULL);
    if (!module->is_queued) {
        map->queued_count++;
        module->is_queued = g_thread_pool_push(map->reader, module, NULL);
    }
    return module->is_queued;
}

bool module_map_has_news(ModuleMap *map) {
    return atomic_exchange(&map->has_news, false);
}

// GHC puts a private function below those that use it, so in a gap the module above is likeliest.
static size_t list_candidates(GArray *list, uint64_t address, Module **out) {
    size_t below = count_at_or_below(list, address);
    Module *modules = (Module *)list->data;
    if (below > 0 && extent_holds(modules[below - 1].certain, address)) {
        out[0] = &modules[below - 1];
        return 1;
    }
    size_t end = below;
    while (end < list->len && extent_holds(modules[end].code, address))
        end++;
    size_t count = 0;
    while (end > 0 && count < MAX_CANDIDATES && extent_holds(modules[end - 1].code, address))
        out[count++] = &modules[--end];
    return count;
}

static size_t find_candidates(const ModuleMap *map, uint64_t address, Module **out) {
    size_t count = 0;
    for (size_t i = 0; i < LIST_COUNT && count == 0; i++)
        count = map->lists[i] ? list_candidates(map->lists[i], address, out) : 0;
    return count;
}

const Module *module_map_likeliest(const ModuleMap *map, uint64_t address) {
    Module *candidates[MAX_CANDIDATES];
    return find_candidates(map, address, candidates) ? candidates[0] : NULL;
}

// Among several candidates, the code is that of the module whose names reach it.
Place module_map_find(ModuleMap *map, uint64_t address, bool may_defer) {
    Module *candidates[MAX_CANDIDATES];
    size_t count = find_candidates(map, address, candidates);
    Place likeliest = {0};
    for (size_t i = 0; i < count; i++) {
        if (may_defer && defer(map, candidates[i]))
            return (Place){candidates[0], .is_pending = true};
        Place place = {candidates[i]};
        place.binding =
            bindings_holding(module_map_bindings(map, candidates[i]), address, &place.procedure);
        if (place.binding && place.binding->is_reached)
            return place;
        likeliest = i == 0 ? place : likeliest;
    }
    return likeliest;
}
