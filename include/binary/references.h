// What a stretch of code refers to, found by matching opcode bytes. That is a hundred times
// faster than decoding, and yields stray entries, so callers accept only exact targets.
#pragma once

#include "binary/functions.h"

// Appends to `references`, in order of site, those in `code` whose target is in the binary.
void references_scan(const Binary *binary, Extent code, GArray *references);
