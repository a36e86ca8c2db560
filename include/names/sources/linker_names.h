// Names for code that the dynamic linker stands between a caller and: PLT stubs, and the
// variants of functions such as memcmp, which a stripped libc leaves without symbols.
#pragma once

#include "profile/frame.h"
#include "rts/files/code_index.h"

typedef struct LinkerNames LinkerNames;

LinkerNames *linker_names_create(const CodeIndex *index, const GArray *symbols);
void linker_names_destroy(LinkerNames *names);

// NULL for any other code.
Text linker_name(LinkerNames *names, uint64_t address, uint64_t procedure);
