// How Haskell frames are spelled, whichever source knows them.
#pragma once

#include "profile/frame.h"

// The source binding behind a compiler-made name: `$wgo` is `go`, and `$fShowT_$cshow` is
// `show (instance Show T)`. NULL where the name does not tell whose code it is, as `lvl3` does not.
char *spell_binding(const char *name);
// The same for an entry of the info-table map, whose label may be empty.
char *spell_info_table(const char *label, const char *table_name);
// "sin (capi wrapper)", for the symbol of a C function that GHC wrote. NULL for any other.
char *spell_foreign_stub(const char *symbol);
// `containers-0.6.7-abc` is `containers`. NULL and "main" are "main".
Text spell_package(const char *unit);
// `src/Data/Map.hs` is `Data.Map`. NULL if the path names no module.
char *module_of_source_file(const char *path);

// Names `frame` as `Module.binding`, or as `Module (local code)` if `binding` is NULL.
void frame_name_haskell(Frame *frame, const char *module, const char *binding);
