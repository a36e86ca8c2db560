// The static libraries that were found for a binary, and which of them it was linked from.
#pragma once

#include "binary/binary.h"

typedef struct {
    GArray *candidates;
    uint64_t identity; // changes when one of them does
} Archives;

// Maps the FoundFiles, which must outlive the result. `version` is that of GHC, and `owner` the
// binary's.
Archives archives_open(const GArray *files, const char *version, uid_t owner);
void archives_clear(Archives *archives);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Archives, archives_clear)

// The Objects of the libraries that may be the binary's own, one of each.
GArray *archives_choose(const Archives *archives, const Binary *binary);
