// The slow ways of naming a stripped binary: debug files, archives and guessed modules.
// Safe on any thread, given a Binary of its own.
#pragma once

#include "names/recovered_names.h"

#include <stdatomic.h>

typedef struct {
    GPtrArray *paths;   // of --symbols, or NULL
    bool only_given;    // no archives but those
    bool may_not_apply; // a file may be meant for another recording
} SymbolSources;

typedef struct {
    Binary *debug_file;
    RecoveredNames *recovered;
    size_t archive_count;
} FoundNames;

void found_names_clear(FoundNames *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundNames, found_names_clear)

typedef struct {
    Binary *binary;
    const char *version; // of GHC; NULL unless it is a Haskell file
    const char *way;     // NULL unless the runtime is in it
    int root;
    uid_t owner;
} NameQuery;

// Fails if a path is missing, or is a file of no use.
bool symbol_sources_check(const SymbolSources *sources, GError **error);
// The fullest ELF file with this id among the given ones, or else from debuginfod; or NULL.
Binary *symbol_sources_find(const SymbolSources *sources, const char *build_id,
                            const atomic_bool *cancelled);
// Fails, naming the file, if one that was given by name has none of the ids.
bool symbol_sources_check_ids(const SymbolSources *sources, GHashTable *build_ids, GError **error);

bool name_search_may_help(const NameQuery *query, const SymbolSources *sources);
FoundNames name_search(const NameQuery *query, const SymbolSources *sources,
                       const atomic_bool *cancelled);
