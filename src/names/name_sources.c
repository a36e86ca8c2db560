#include "names/name_sources.h"

static void unload_symbols(NameSources *sources) {
    g_clear_pointer(&sources->symbols, g_array_unref);
    g_clear_pointer(&sources->closures, g_array_unref);
    g_clear_pointer(&sources->dwarf, dwarf_names_destroy);
    g_clear_pointer(&sources->linker, linker_names_destroy);
}

// The module map goes first, since its thread reads the rest.
void name_sources_clear(NameSources *sources) {
    module_map_destroy(sources->modules);
    unload_symbols(sources);
    ipe_map_destroy(sources->ipe);
    pointers_destroy(sources->pointers);
    recovered_names_destroy(sources->recovered);
    *sources = (NameSources){0};
}

void name_sources_load_symbols(NameSources *sources) {
    if (sources->symbols)
        return;
    sources->symbols = symbols_read(sources->index->binary);
    sources->dwarf = dwarf_names_create(sources->index->binary, sources->symbols);
    sources->linker = linker_names_create(sources->index, sources->symbols);
}

void name_sources_load_all(NameSources *sources) {
    name_sources_load_symbols(sources);
    if (!sources->pointers) {
        sources->pointers = pointers_create(sources->index->binary);
        sources->ipe = ipe_map_read(sources->index->binary);
    }
    if (sources->modules)
        return;
    if (!sources->closures)
        sources->closures = symbols_read_data(sources->index->binary, "_closure");
    sources->modules = module_map_create(sources->index, sources->pointers, sources->symbols,
                                         sources->closures, sources->recovered);
    binary_release_pages(sources->index->binary);
}

void name_sources_adopt(NameSources *sources, Binary *debug_file, RecoveredNames *recovered) {
    g_clear_pointer(&sources->modules, module_map_destroy);
    if (debug_file) {
        unload_symbols(sources);
        binary_adopt_debug_file(sources->index->binary, debug_file);
    }
    recovered_names_destroy(sources->recovered);
    sources->recovered = recovered;
}
