#include "events/alloc/allocation_mix.h"

#include "base/page_cache.h"
#include "rts/layout.h"

#define MAX_PINNED_BLOCKS 65536

void allocation_books_read(const Runtime *runtime, const Memory *memory, AllocationBooks *out) {
    out->collections = runtime_all_collections(runtime, memory);
    out->large =
        WORD * memory_field(memory, runtime->generations + GENERATION_NEW_LARGE_WORDS, WORD);
    out->total = runtime_allocated_bytes(runtime, memory);
    // The list of full blocks follows the block in use.
    for (uint32_t i = 0; i < runtime->capability_count; i++)
        out->pinned_lists[i] = memory_field(
            memory, runtime_pinned_block_field(runtime, runtime->capabilities[i]) + WORD, WORD);
}

// Full blocks are put on the front of the list.
static bool add_pinned_blocks(const Memory *memory, uint64_t block, uint64_t end, uint64_t *bytes) {
    for (int count = 0; block != end; count++) {
        uint64_t used = memory_field(memory, block + BLOCK_FREE, WORD) -
                        memory_field(memory, block + BLOCK_START, WORD);
        if (block == 0 || used > BLOCK_BYTES || count == MAX_PINNED_BLOCKS)
            return false;
        *bytes += used;
        block = memory_field(memory, block + BLOCK_LINK, WORD);
    }
    return true;
}

bool allocation_mix_add(AllocationMix *mix, const Runtime *runtime, const Memory *memory,
                        const AllocationBooks *earlier) {
    AllocationBooks now = {0};
    allocation_books_read(runtime, memory, &now);
    if (now.collections != earlier->collections || now.large < earlier->large ||
        now.total < earlier->total)
        return false;
    g_autoptr(PageCache) cache = page_cache_create(*memory);
    Memory cached = page_cache_memory(cache);
    uint64_t pinned = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        if (!add_pinned_blocks(&cached, now.pinned_lists[i], earlier->pinned_lists[i], &pinned))
            return false;
    }
    mix->total += now.total - earlier->total;
    mix->large += now.large - earlier->large;
    mix->pinned += pinned;
    return true;
}
