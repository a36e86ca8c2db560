// Recovering a stripped binary's names. Both steps parse files that anyone may have written, so
// each runs in a sandbox, and a failure costs only what that step would have found.
#pragma once

#include "names/recovery/name_search_query.h"
#include "names/recovery/recovered_names.h"
#include "names/recovery/symbol_sources.h"

// For the start of `main`: see sandbox_serve.
void name_search_serve(char **arguments);

// What the binary alone tells: the runtime's functions, and guesses at modules. NULL on failure.
RecoveredNames *names_recover_alone(const NameQuery *query, const atomic_bool *cancelled,
                                    GError **error);
// `known`, improved with the archives that can be found, which are counted. NULL on failure, and
// also if there are none, or only those that `known` came from.
RecoveredNames *names_recover_from_archives(const NameQuery *query, const SymbolSources *sources,
                                            const RecoveredNames *known,
                                            const atomic_bool *cancelled, size_t *archive_count,
                                            GError **error);
