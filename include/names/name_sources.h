// All that one file tells about the names in its code.
#pragma once

#include "names/modules/module_map.h"
#include "names/sources/dwarf_names.h"
#include "names/sources/linker_names.h"
#include "rts/files/ipe.h"

// Starts with only `index`, which must outlive it. Call the functions below before using the rest.
typedef struct {
    CodeIndex *index;
    RecoveredNames *recovered; // NULL until a search has found some

    GArray *symbols;
    DwarfNames *dwarf; // NULL if there is none
    LinkerNames *linker;

    GArray *closures; // the symbols of static closures
    IpeMap *ipe;
    Pointers *pointers;
    ModuleMap *modules;
} NameSources;

void name_sources_clear(NameSources *sources);

// Reads the symbols, DWARF and the linker's names, unless that has been done.
void name_sources_load_symbols(NameSources *sources);
// Those and all the rest.
void name_sources_load_all(NameSources *sources);
// Takes over both. Either may be NULL.
void name_sources_adopt(NameSources *sources, Binary *debug_file, RecoveredNames *recovered);
