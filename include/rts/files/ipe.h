// The info-table map (IPE) that -finfo-table-map embeds, read from the file, stripped or not.
#pragma once

#include "binary/binary.h"

typedef struct IpeMap IpeMap;

// Strings are never NULL, and last as long as the map.
typedef struct {
    uint64_t code; // the address that frames and closures hold
    uint32_t closure_type;
    const char *table_name;
    const char *haskell_type;
    const char *label;
    const char *unit; // "" before GHC 9.10
    const char *module;
    Bytes file;
    const char *span;
} IpeEntry;

IpeMap *ipe_map_read(const Binary *binary);
void ipe_map_destroy(IpeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IpeMap, ipe_map_destroy)

size_t ipe_map_size(const IpeMap *map);
size_t ipe_map_module_count(const IpeMap *map);
bool ipe_map_has_module(const IpeMap *map, const char *module);
// Entries are in order of address.
IpeEntry ipe_map_entry(const IpeMap *map, size_t index);
bool ipe_map_find(const IpeMap *map, uint64_t code, IpeEntry *out);
