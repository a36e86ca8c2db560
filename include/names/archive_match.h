// Recovers a stripped binary's symbols from the objects that it was linked from.
#pragma once

#include "binary/binary.h"
#include "names/recovered_names.h"

#include <stdatomic.h>

// `objects` are Objects. Stops early, with a part of the names, once `cancelled` is set.
// Returns how many bytes of code it placed. `out` may be NULL.
uint64_t archive_match(const Binary *binary, const GArray *objects, const atomic_bool *cancelled,
                       NameList *out);
