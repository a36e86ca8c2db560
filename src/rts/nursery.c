// The runtime keeps an array of nurseries, each a list of blocks. Capability i starts on nursery i
// after each collection. With a large -A there are more, which are handed out in order.
#include "rts/nursery.h"

#include "rts/layout.h"

#define NURSERY_BYTES 16
#define DESCRIPTOR_BYTES 64
#define DESCRIPTOR_AREA_BYTES (16 * KIB)
#define MAX_NURSERIES 65536
#define MAX_LISTED_BLOCKS 65536

static bool is_descriptor(uint64_t address) {
    return address >= MIB && address % DESCRIPTOR_BYTES == 0 &&
           address % MIB < DESCRIPTOR_AREA_BYTES;
}

// The first block of the nursery at this place in the array, or 0 if that is outside it.
static uint64_t first_block(const Memory *memory, uint64_t nursery) {
    uint64_t first = memory_field(memory, nursery, WORD);
    uint64_t count = memory_field(memory, nursery + WORD, WORD);
    return is_descriptor(first) && count > 0 && count <= UINT32_MAX ? first : 0;
}

// Returns how many bytes are still wanted. When code wants more than a block at once, the scheduler
// adds a group of blocks to the nursery, which then stays (scheduleHandleHeapOverflow).
static uint64_t follow(const Memory *memory, uint64_t block, uint64_t wanted, GHashTable *seen,
                       GArray *blocks) {
    for (; wanted > 0 && is_descriptor(block);
         block = memory_field(memory, block + BLOCK_LINK, WORD)) {
        if (!g_hash_table_add(seen, as_key(block / DESCRIPTOR_BYTES)))
            break;
        uint64_t start = block - block % MIB + block % MIB / DESCRIPTOR_BYTES * BLOCK_BYTES;
        uint64_t length =
            CLAMP(memory_field(memory, block + BLOCK_GROUP_LENGTH, 4), 1, MIB / BLOCK_BYTES) *
            BLOCK_BYTES;
        for (NurseryBlock part = {start, start + length}; part.start < part.group_end;
             part.start += BLOCK_BYTES)
            g_array_append_val(blocks, part);
        wanted -= MIN(wanted, length);
    }
    return wanted;
}

// The list of full blocks is the field after that of the block in use.
uint64_t nursery_full_pinned_blocks(const Runtime *runtime, const Memory *memory,
                                    uint64_t capability) {
    return memory_field(memory, runtime_pinned_block_field(runtime, capability) + WORD, WORD);
}

// allocate() moves each block that it takes to the front of the nursery, so the first is in use.
uint64_t nursery_full_array_blocks(const Memory *memory, uint64_t capability) {
    uint64_t nursery = memory_field(memory, capability + CAPABILITY_NURSERY, WORD);
    return memory_field(memory, memory_field(memory, nursery, WORD) + BLOCK_LINK, WORD);
}

bool block_list_add_bytes(const Memory *memory, uint64_t block, uint64_t end, uint64_t *bytes) {
    for (int count = 0; block != end; count++) {
        uint64_t used = memory_field(memory, block + BLOCK_FREE, WORD) -
                        memory_field(memory, block + BLOCK_START, WORD);
        if (block == 0 || used > BLOCK_BYTES || count == MAX_LISTED_BLOCKS)
            return false;
        *bytes += used;
        block = memory_field(memory, block + BLOCK_LINK, WORD);
    }
    return true;
}

void nursery_upcoming_blocks(const Runtime *runtime, const Memory *memory, const uint64_t *wanted,
                             GArray *blocks) {
    uint64_t array = UINT64_MAX;
    uint64_t unclaimed = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t nursery =
            memory_field(memory, runtime->capabilities[i] + CAPABILITY_NURSERY, WORD);
        array = MIN(array, nursery);
        unclaimed = MAX(unclaimed, nursery + NURSERY_BYTES);
    }
    for (int i = 0; i < MAX_NURSERIES && first_block(memory, array - NURSERY_BYTES); i++)
        array -= NURSERY_BYTES;
    uint64_t first_spare = array + (uint64_t)runtime->capability_count * NURSERY_BYTES;

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t current =
            memory_field(memory, runtime->capabilities[i] + CAPABILITY_CURRENT_NURSERY, WORD);
        uint64_t left = follow(memory, current, wanted[i], seen, blocks);
        for (; left > 0 && first_block(memory, unclaimed); unclaimed += NURSERY_BYTES)
            left = follow(memory, first_block(memory, unclaimed), left, seen, blocks);
        left = follow(memory, first_block(memory, array + (uint64_t)i * NURSERY_BYTES), left, seen,
                      blocks);
        for (uint64_t spare = first_spare; left > 0 && first_block(memory, spare);
             spare += NURSERY_BYTES)
            left = follow(memory, first_block(memory, spare), left, seen, blocks);
    }
}
