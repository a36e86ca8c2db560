// Names, source lines and inlined functions from DWARF.
#pragma once

#include "binary/binary.h"
#include "profile/frame.h"

typedef struct DwarfNames DwarfNames;

// NULL if the binary has no DWARF. Its `symbols` must outlive the result.
DwarfNames *dwarf_names_create(Binary *binary, const GArray *symbols);
void dwarf_names_destroy(DwarfNames *names);

// Whether `address` is in a Haskell module that was built with -g.
bool dwarf_names_cover_haskell(const DwarfNames *names, uint64_t address);
// Names a Haskell frame unless it has an exact name already, and adds its source line.
void dwarf_name_haskell(DwarfNames *names, uint64_t address, uint64_t procedure, Frame *frame);
// Appends the C function at `address`, and those inlined into it. Frames get only a symbol,
// which may be mangled, and a source position.
void dwarf_name_native(DwarfNames *names, uint64_t address, GArray *frames);
