#include "rts/live/blocks.h"

#include "rts/closure.h"

#define MAX_HEAP_BYTES (MIB * MIB)
#define MAX_HOLE_MEGABLOCKS 256
#define NURSERY_BYTES 16
#define MAX_NURSERIES 65536
#define REUSED_ROOM_BYTES ((uint64_t)128 * WORD)

G_STATIC_ASSERT(sizeof(BlockDescriptor) * MEGABLOCK_BLOCKS == DESCRIPTOR_BLOCKS * BLOCK_BYTES);

// The collector keeps two kinds of block for later (rts/sm/GCUtils.c): the one that it is filling,
// which is on no list, and those with more than 128 words to spare.
bool group_may_grow(const BlockDescriptor *group) {
    uint64_t end = group->start + (uint64_t)group->blocks * BLOCK_BYTES;
    return !(group->flags & BF_LARGE) &&
           (group->link == 0 || end - group->free > REUSED_ROOM_BYTES);
}

// The descriptor of a megablock's first usable block holds that block's address.
static bool read_megablock(const Memory *memory, uint64_t megablock, bool *has_descriptors) {
    uint64_t first = megablock + DESCRIPTOR_BLOCKS * BLOCK_BYTES;
    uint64_t start = 0;
    bool is_readable = memory_word(memory, descriptor_address(first), &start);
    *has_descriptors = start == first;
    return is_readable;
}

// The runtime reserves a terabyte and makes it readable from the bottom up. Only its debugging
// build closes megablocks again, so beyond a hole we go on only where there are descriptors.
static uint64_t last_megablock(const Memory *memory, uint64_t first, uint64_t step) {
    uint64_t last = first;
    uint64_t at = first;
    for (uint64_t hole = 0, seen = 0; hole < MAX_HOLE_MEGABLOCKS && seen < MAX_HEAP_BYTES;
         seen += MEGABLOCK_BYTES) {
        at += step;
        bool has_descriptors;
        bool is_heap = read_megablock(memory, at, &has_descriptors) && (!hole || has_descriptors);
        hole = is_heap ? 0 : hole + 1;
        last = is_heap ? at : last;
    }
    return last;
}

Extent blocks_find_heap(const Runtime *runtime, const Memory *memory) {
    uint64_t nursery = memory_field(memory, runtime->capabilities[0] + CAPABILITY_NURSERY, WORD);
    uint64_t known = memory_field(memory, nursery, WORD) & -(uint64_t)MEGABLOCK_BYTES;
    bool has_descriptors;
    if (!read_megablock(memory, known, &has_descriptors) || !has_descriptors)
        return (Extent){0};
    return (Extent){last_megablock(memory, known, -(uint64_t)MEGABLOCK_BYTES),
                    last_megablock(memory, known, MEGABLOCK_BYTES) + MEGABLOCK_BYTES};
}

uint64_t blocks_heap_end(const Memory *memory, uint64_t earlier_end, uint64_t limit) {
    bool has_descriptors;
    while (earlier_end < limit && read_megablock(memory, earlier_end, &has_descriptors))
        earlier_end += MEGABLOCK_BYTES;
    return earlier_end;
}

// A capability allocates its way along a list of blocks. A large nursery is an array of such lists,
// which capabilities take in order as they run out (getNewNursery, in rts/sm/Storage.c). The
// array's length is not known, so it is taken to end where there is no list's first block.
GArray *blocks_unused_nursery(const Runtime *runtime, const Memory *memory) {
    GArray *lists = g_array_new(false, false, WORD);
    uint64_t last_taken = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t capability = runtime->capabilities[i];
        uint64_t current = memory_field(memory, capability + CAPABILITY_CURRENT_NURSERY, WORD);
        uint64_t next = memory_field(memory, current + BLOCK_LINK, WORD);
        g_array_append_val(lists, next);
        last_taken = MAX(last_taken, memory_field(memory, capability + CAPABILITY_NURSERY, WORD));
    }
    for (uint64_t i = 1; i < MAX_NURSERIES; i++) {
        uint64_t nursery[2]; // its first block, and how many it has
        BlockDescriptor first;
        if (!memory_read(memory, last_taken + i * NURSERY_BYTES, nursery, sizeof nursery) ||
            nursery[1] == 0 || nursery[1] > UINT32_MAX ||
            !memory_read(memory, nursery[0], &first, sizeof first) ||
            first.start != described_block(nursery[0]) || first.back != 0)
            break;
        g_array_append_val(lists, nursery[0]);
    }
    return lists;
}

// Up to GHC 9.0 it counts whole blocks. Later versions take the group for one large object, and so
// count only its first array, dead or alive (heapCensusChain, in rts/ProfHeap.c).
uint64_t blocks_pinned_as_profiled(const RtsLayout *layout, const uint64_t *words,
                                   uint64_t group_bytes) {
    if (layout->version < 90200)
        return group_bytes - layout->header_extra;
    uint64_t length = closure_position(layout, BYTE_ARRAY_LENGTH);
    for (uint64_t i = 0; i + length < BLOCK_BYTES / WORD; i++) {
        if (words[i] != 0) // zeros are padding for alignment
            return MIN(group_bytes, BYTE_ARRAY_PAYLOAD + untag(words[i + length] + WORD - 1));
    }
    return 0;
}
