// Which blocks of the nursery a program will allocate into next.
#pragma once

#include "rts/live/runtime.h"

typedef struct {
    uint64_t start;
    uint64_t group_end; // the heap pointer runs on to here, which may be several blocks away
} NurseryBlock;

// Appends the NurseryBlocks that each capability will fill with its next `wanted[i]`
// bytes, going round after a collection. No block comes twice.
void nursery_upcoming_blocks(const Runtime *runtime, const Memory *memory, const uint64_t *wanted,
                             GArray *blocks);

// Appends every NurseryBlock.
void nursery_all_blocks(const Runtime *runtime, const Memory *live, GArray *blocks);

// The runtime's array of nurseries, each of NURSERY_BYTES.
Extent nursery_array(const Runtime *runtime, const Memory *memory);
