// Recovers a stripped binary's symbols from the objects that it was linked from.
#pragma once

#include "binary/binary.h"
#include "names/recovery/recovered_names.h"

// `objects` are Objects.
// Returns how many bytes of code it placed. `out` may be NULL.
uint64_t archive_match(const Binary *binary, const GArray *objects, NameList *out);
