// The files that the user gives with --symbols.
#pragma once

#include "binary/binary.h"

#include <stdatomic.h>

typedef struct {
    GPtrArray *paths;   // of --symbols, or NULL
    bool only_given;    // no archives but those
    bool may_not_apply; // a file may be meant for another recording
} SymbolSources;

// Fails if a path is missing, or is a file of no use.
bool symbol_sources_check(const SymbolSources *sources, GError **error);
// NULL unless the path is that of an executable, a shared library or a debug file.
Binary *symbol_source_open(const char *path);
// The fullest ELF file with this id among the given ones, or else from debuginfod; or NULL.
Binary *symbol_sources_find(const SymbolSources *sources, const char *build_id,
                            const atomic_bool *cancelled);
