// The slow ways of naming a stripped binary: debug files, archives and guessed modules.
// Safe on any thread, given a Binary of its own.
#pragma once

#include "names/recovery/name_search_query.h"
#include "names/recovery/recovered_names.h"
#include "names/recovery/symbol_sources.h"

typedef struct {
    Binary *debug_file;
    RecoveredNames *recovered;
    size_t archive_count;
} FoundNames;

void found_names_clear(FoundNames *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FoundNames, found_names_clear)

bool name_search_may_help(const NameQuery *query, const SymbolSources *sources);
FoundNames name_search(const NameQuery *query, const SymbolSources *sources,
                       const atomic_bool *cancelled);
