// Recovered names, kept by build id in the user's XDG cache.
#pragma once

#include "names/recovered_names.h"

// NULL if there are none.
RecoveredNames *name_cache_load(const char *build_id);
// A cache that cannot be written is done without.
void name_cache_store(const char *build_id, GBytes *encoded);
