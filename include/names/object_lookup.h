// From the name that a census gives some objects to the code that they start with.
#pragma once

#include "names/namer.h"

// Of uint64_t, sorted; empty if the file defines no such objects.
GArray *object_lookup(Namer *namer, const RtsLayout *layout, const char *name);
// Adds the file's constructors that have the same name but for their module and case. The array
// owns them.
void object_lookup_alike(Namer *namer, const RtsLayout *layout, const char *name, GPtrArray *alike);
