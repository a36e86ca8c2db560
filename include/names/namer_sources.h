// What a Namer knows about its file. For the files in this folder only.
#pragma once

#include "names/dwarf_names.h"
#include "names/linker_names.h"
#include "names/module_map.h"
#include "names/namer.h"

// Each source is read when first needed: call the functions below before using one.
struct Namer {
    CodeIndex *index;
    RecoveredNames *recovered; // NULL until a search has found some

    GArray *symbols;
    DwarfNames *dwarf; // NULL if there is none
    LinkerNames *linker;

    IpeMap *ipe;
    Pointers *pointers;
    ModuleMap *modules;
};

// The symbols, DWARF and the linker's names.
void namer_load_symbols(Namer *namer);
// Those and all the rest.
void namer_load_all(Namer *namer);
