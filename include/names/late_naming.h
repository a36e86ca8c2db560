// Names a recording's locations afresh, from files that were not at hand when it was made.
#pragma once

#include "names/named_code.h"

// The file itself, from --symbols or from the path that it was recorded at; or NULL.
// A debug file or twin that is found comes attached, or alone. `searches` adds the slow sources.
NamedCode *late_naming_open(const CodeFile *file, const SymbolSources *sources, bool searches);
// `files` and `locations` are tables of CodeFile and Location. No name gets worse.
bool late_naming_apply(GHashTable *files, GHashTable *locations, const SymbolSources *sources,
                       GError **error);
