// Recovered names, kept in the user's XDG cache. Anyone can give a file any build id, so an entry
// is also for one owner only. Containers often share an owner, so what is found for a binary that
// `is_contained` in another root directory is kept for that very file. And what the files of
// --symbols gave is kept for those paths, so that it does not turn up in commands without them.
#pragma once

#include "names/recovery/recovered_names.h"

// NULL if there are none.
RecoveredNames *name_cache_load(Binary *binary, bool is_contained, const GPtrArray *paths);
// A cache that cannot be written is done without.
void name_cache_store(Binary *binary, bool is_contained, const GPtrArray *paths, GBytes *encoded);
