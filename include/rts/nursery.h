// Which blocks of the nursery a program will allocate into next.
#pragma once

#include "rts/runtime.h"

typedef struct {
    uint64_t start;
    uint64_t group_end; // the heap pointer runs on to here, which may be several blocks away
} NurseryBlock;

// Appends the NurseryBlocks that each capability will fill with its next `wanted[i]`
// bytes, going round after a collection. No block comes twice.
void nursery_upcoming_blocks(const Runtime *runtime, const Memory *memory, const uint64_t *wanted,
                             GArray *blocks);

// The first of the blocks that a capability has filled with small pinned objects, newest first.
uint64_t nursery_full_pinned_blocks(const Runtime *runtime, const Memory *memory,
                                    uint64_t capability);
// The same for small arrays. The list goes on into the rest of the nursery.
uint64_t nursery_full_array_blocks(const Memory *memory, uint64_t capability);
// Adds the bytes in use in a list's blocks up to `end`. False if the list does not lead there.
bool block_list_add_bytes(const Memory *memory, uint64_t block, uint64_t end, uint64_t *bytes);
