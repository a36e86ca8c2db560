// Which blocks of the heap are in use, and the reading of those that a copy needs.
#pragma once

#include "heap/copy/copy.h"

typedef struct {
    uint64_t used_bytes;
    uint64_t nursery_bytes;
    uint64_t copied_bytes;
    uint64_t old_bytes; // of those that are copied
} BlockTotals;

// Reads the descriptors, and sets `copy->blocks`. A block is wanted unless it holds no pointers, or
// was copied ahead and cannot have changed. False if the heap has outgrown the copy.
bool block_map_survey(HeapCopy *copy, const Memory *memory);
// After a survey, in a pause.
void block_map_skip_unused_nursery(HeapCopy *copy, const Memory *memory);
// Takes the memory for the wanted blocks from the allowance, unless that was done before. False if
// it is too little: the heap has grown, or a major collection has moved it to other blocks.
bool block_map_pay(HeapCopy *copy);
// Reads the wanted blocks. `pause` may be NULL.
bool block_map_fetch(HeapCopy *copy, const Pause *pause);
// Has the kernel provide the pages for the wanted blocks now, rather than during the pause.
void block_map_touch(HeapCopy *copy);
BlockTotals block_map_totals(const HeapCopy *copy);

// The first block of the group that holds `block`, and the one after its last.
size_t block_map_group_start(const HeapCopy *copy, size_t block);
size_t block_map_group_end(const HeapCopy *copy, size_t block);

static inline size_t block_map_count(const HeapCopy *copy) {
    return copy->size / BLOCK_BYTES;
}

static inline const BlockDescriptor *block_map_descriptor(const HeapCopy *copy, size_t block) {
    return (const void *)(copy->bytes + descriptor_address(block * BLOCK_BYTES));
}

// Never 0, and changes when the group is allocated into.
static inline uint32_t group_fill(const BlockDescriptor *group) {
    return (uint32_t)group->free | 1;
}
