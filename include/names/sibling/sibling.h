// A sibling is the same source built again with a flag that adds names: -fexpose-internal-symbols,
// -g or -finfo-table-map. Its build id differs, so its code is paired with the original's.
#pragma once

#include "names/name_sources.h"

typedef struct Sibling Sibling;

// Counts of top-level functions.
typedef struct {
    size_t described;  // the sibling's that the flag tells more about
    size_t paired;     // of those: with a partner in the original
    size_t same_code;  // of those: with the very same instructions
    size_t different;  // the original's with no partner, or with other constants than it
    size_t additional; // the sibling's with no partner, and no equal
} SiblingScore;

// Takes over `rebuilt`, and keeps no pointer to `original`. Safe on any thread.
Sibling *sibling_create(const CodeIndex *original, CodeIndex *rebuilt, const char *path);
void sibling_destroy(Sibling *sibling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sibling, sibling_destroy)

SiblingScore sibling_score(const Sibling *sibling);
// False if it differs by more than a flag explains.
bool sibling_is_same_revision(const Sibling *sibling);
// One sentence on how much was paired.
char *sibling_describe(const Sibling *sibling);

// The sibling's names for a location of the original, or NULL. Source positions are given only
// where the procedure has the same instructions in both.
Location *sibling_locate(Sibling *sibling, const CodeIndex *original, const Location *location);
