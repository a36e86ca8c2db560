// The memory of the Haskell heap, as rts/include/rts/storage/Block.h lays it out.
//
// The heap is one run of megablocks. Each is 256 blocks, of which the first four hold a descriptor
// for every block. Blocks are handed out in groups, which their first descriptor describes. A group
// that is too large for one megablock runs on through the next ones, which then have no
// descriptors.
#pragma once

#include "rts/live/runtime.h"

#define MEGABLOCK_BYTES MIB
#define MEGABLOCK_BLOCKS (MEGABLOCK_BYTES / BLOCK_BYTES)
#define DESCRIPTOR_BLOCKS ((size_t)4)

typedef struct {
    uint64_t start;
    uint64_t free; // the end of what has been allocated in it
    uint64_t link;
    uint64_t back;
    uint64_t generation;
    uint16_t generation_number;
    uint16_t other_numbers[2];
    uint16_t flags;
    uint32_t blocks;
    uint32_t padding[3];
} BlockDescriptor;

// Each group of a compact region starts with its own address, then that of the region's closure.
#define COMPACT_GROUP_OWNER 1

static inline uint64_t descriptor_address(uint64_t address) {
    return address - address % MEGABLOCK_BYTES +
           address % MEGABLOCK_BYTES / BLOCK_BYTES * sizeof(BlockDescriptor);
}

static inline uint64_t described_block(uint64_t descriptor) {
    return descriptor - descriptor % MEGABLOCK_BYTES +
           descriptor % MEGABLOCK_BYTES / sizeof(BlockDescriptor) * BLOCK_BYTES;
}

// Other groups are free, or are the runtime's own working memory.
static inline bool group_holds_closures(const BlockDescriptor *group) {
    return group->free != UINT64_MAX && group->generation != 0;
}

static inline bool group_is_nursery(const BlockDescriptor *group) {
    return group->generation_number == 0 &&
           !(group->flags & (BF_EVACUATED | BF_LARGE | BF_PINNED | BF_COMPACT));
}

// Whether a minor collection may yet promote closures into the group.
bool group_may_grow(const BlockDescriptor *group);

// All the megablocks that the runtime has ever used. Empty if there is no heap.
Extent blocks_find_heap(const Runtime *runtime, const Memory *memory);
// Where the heap ends now, given where it once did. It stops looking at `limit`.
uint64_t blocks_heap_end(const Memory *memory, uint64_t earlier_end, uint64_t limit);

// Of the descriptors that start the lists of nursery blocks which have not been allocated into
// since the last collection.
GArray *blocks_unused_nursery(const Runtime *runtime, const Memory *memory);

// What +RTS -hT counts for a group of pinned byte arrays, of which `words` is the first block.
uint64_t blocks_pinned_as_profiled(const RtsLayout *layout, const uint64_t *words,
                                   uint64_t group_bytes);
