#include "events/alloc/allocation_mix.h"

#include "base/page_cache.h"
#include "rts/nursery.h"

void allocation_counters_read(const Runtime *runtime, const Memory *memory,
                              AllocationCounters *out) {
    out->collections = runtime_all_collections(runtime, memory);
    out->large =
        WORD * memory_field(memory, allocation_counter_address(runtime, 0, ALLOCATED_LARGE), WORD);
    out->total = runtime_allocated_bytes(runtime, memory);
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        out->pinned_lists[i] =
            nursery_full_pinned_blocks(runtime, memory, runtime->capabilities[i]);
        out->array_lists[i] = nursery_full_array_blocks(memory, runtime->capabilities[i]);
    }
}

bool allocation_mix_add(AllocationMix *mix, const Runtime *runtime, const Memory *memory,
                        const AllocationCounters *earlier) {
    g_autofree AllocationCounters *now = g_new0(AllocationCounters, 1);
    allocation_counters_read(runtime, memory, now);
    if (now->collections != earlier->collections || now->large < earlier->large ||
        now->total < earlier->total)
        return false;
    g_autoptr(PageCache) cache = page_cache_create(*memory);
    Memory cached = page_cache_memory(cache);
    uint64_t pinned = 0;
    uint64_t arrays = 0;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        if (!block_list_add_bytes(&cached, now->pinned_lists[i], earlier->pinned_lists[i],
                                  &pinned) ||
            !block_list_add_bytes(&cached, now->array_lists[i], earlier->array_lists[i], &arrays))
            return false;
    }
    mix->total += now->total - earlier->total;
    mix->bytes[ALLOCATED_LARGE] += now->large - earlier->large;
    mix->bytes[ALLOCATED_PINNED] += pinned;
    mix->bytes[ALLOCATED_ARRAY] += arrays;
    return true;
}

uint64_t allocation_counter_address(const Runtime *runtime, uint64_t capability,
                                    AllocationKind kind) {
    if (kind == ALLOCATED_LARGE)
        return runtime->generations + GENERATION_NEW_LARGE_WORDS;
    return kind == ALLOCATED_PINNED ? runtime_pinned_block_field(runtime, capability)
                                    : capability + CAPABILITY_CURRENT_ALLOC;
}
