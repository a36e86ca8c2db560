// One file's code with a namer for it, outside any process.
#pragma once

#include "names/namer.h"

typedef struct {
    CodeIndex *index;
    Namer *namer;
    char *version; // of GHC, or NULL
    // What named_code_search has found.
    size_t archive_count;
    size_t recovered_symbols;
    size_t guessed_spans;
} NamedCode;

// Takes over `binary`.
NamedCode *named_code_create(Binary *binary);
void named_code_destroy(NamedCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NamedCode, named_code_destroy)

// Adds what the slow sources know, under `root` and in the home of `owner` too.
void named_code_search(NamedCode *code, const SymbolSources *sources, int root, uid_t owner);

// A new, named location for a link-time address.
Location *named_code_locate(const NamedCode *code, const CodeFile *file, uint64_t address);
