// The bounds of C functions, from .eh_frame, which survives stripping. Haskell code has none.
#pragma once

#include "binary/binary.h"

typedef struct {
    uint64_t start;
    uint64_t end;
} Extent;

static inline bool extent_holds(Extent extent, uint64_t address) {
    return address >= extent.start && address < extent.end;
}

// Of Extent, sorted.
GArray *functions_read(const Binary *binary);
const Extent *functions_covering(const GArray *functions, uint64_t address);
