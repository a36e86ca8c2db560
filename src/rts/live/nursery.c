// The runtime keeps an array of nurseries, each a list of blocks. Capability i starts on nursery i
// after each collection. With a large -A there are more, which are handed out in order.
#include "rts/live/nursery.h"

#include "base/page_cache.h"
#include "rts/layout.h"

#define DESCRIPTOR_AREA_BYTES (16 * KIB)
#define MAX_NURSERIES 65536
#define MAX_BLOCKS (4 * MIB)
#define MOST_TRIES 4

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

Extent nursery_array(const Runtime *runtime, const Memory *memory) {
    uint64_t start = memory_field(memory, runtime->capabilities[0] + CAPABILITY_NURSERY, WORD);
    Extent array = {start, start};
    for (int i = 0; i < MAX_NURSERIES && first_block(memory, array.start - NURSERY_BYTES); i++)
        array.start -= NURSERY_BYTES;
    for (int i = 0; i < MAX_NURSERIES && first_block(memory, array.end); i++)
        array.end += NURSERY_BYTES;
    return array;
}

// The program moves blocks while we follow their list, which then seems to end early. So it is
// followed again, until it has about as many as the nursery says.
void nursery_all_blocks(const Runtime *runtime, const Memory *live, GArray *blocks) {
    Extent array = nursery_array(runtime, live);
    for (uint64_t nursery = array.start; nursery < array.end && blocks->len < MAX_BLOCKS;
         nursery += NURSERY_BYTES) {
        guint earlier = blocks->len;
        uint64_t expected = memory_field(live, nursery + WORD, WORD);
        for (int try = 0; try < MOST_TRIES && blocks->len - earlier < expected * 7 / 8; try++) {
            g_array_set_size(blocks, earlier);
            g_autoptr(PageCache) cache = page_cache_create(*live);
            Memory memory = page_cache_memory(cache);
            g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
            follow(&memory, first_block(&memory, nursery), MAX_BLOCKS * BLOCK_BYTES, seen, blocks);
        }
    }
}

void nursery_upcoming_blocks(const Runtime *runtime, const Memory *memory, const uint64_t *wanted,
                             GArray *blocks) {
    uint64_t array = nursery_array(runtime, memory).start;
    uint64_t unclaimed = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t nursery =
            memory_field(memory, runtime->capabilities[i] + CAPABILITY_NURSERY, WORD);
        unclaimed = MAX(unclaimed, nursery + NURSERY_BYTES);
    }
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
