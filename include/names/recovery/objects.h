// Relocatable object files, alone or in archives, read in place.
#pragma once

#include "base/bytes.h"

#include <elf.h>

#define NO_SECTION UINT32_MAX

typedef struct {
    Bytes contents;
    Bytes headers;
    Bytes symbols;
    Bytes symbol_names;
    Bytes large_section_indexes;
    uint32_t section_count;
    bool is_mapped; // from a file, so that its pages can be released
} Object;

typedef struct {
    const char *name;
    uint32_t section; // NO_SECTION unless the object defines it in one
    Elf64_Sym entry;
} ObjectSymbol;

// Appends an Object for a single object file, or for each one in an archive.
void objects_read(Bytes file, GArray *objects);

// Both are all zeros where the object is damaged.
Elf64_Shdr object_section(const Object *object, uint32_t index);
Bytes object_section_bytes(const Object *object, uint32_t index);
ObjectSymbol object_symbol(const Object *object, uint64_t index);

static inline size_t object_symbol_count(const Object *object) {
    return object->symbols.size / sizeof(Elf64_Sym);
}
