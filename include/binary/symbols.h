// The symbols that lie in code, by address.
#pragma once

#include "binary/binary.h"

typedef struct {
    uint64_t address;
    const char *name;
    uint32_t size;    // 0 if unknown
    uint16_t rank;    // among aliases, the lowest is kept
    bool is_resolver; // picks one of several implementations at load time
} Symbol;

// Of Symbol, sorted, one per address. Names point into the binary or its debug file.
GArray *symbols_read(const Binary *binary);
// Likewise for those outside the code whose names end in `suffix`, but with their aliases.
GArray *symbols_read_data(const Binary *binary, const char *suffix);
// Sorts symbols from any source, and drops aliases.
void symbols_sort(GArray *symbols);
// Ranks first the name that a caller would have written: `read` before `__libc_read`.
bool symbol_names_something(const char *name);
Symbol symbol_from_entry(const char *name, const GElf_Sym *entry, uint64_t address);

// The symbol whose extent holds `address`, or NULL.
const Symbol *symbols_covering(const GArray *symbols, uint64_t address);
const Symbol *symbols_at_or_below(const GArray *symbols, uint64_t address);
const Symbol *symbols_above(const GArray *symbols, uint64_t address);

// The address of a symbol of any kind, or 0. Reads the whole table.
uint64_t symbols_find(const Binary *binary, const char *name);
