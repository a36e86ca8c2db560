#include "events/alloc/allocation_mix.h"

#include "base/page_cache.h"
#include "rts/nursery.h"

// So that one lucky survey cannot outweigh many others.
#define LOWEST_CHANCE 0.25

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

// A collection spoils a survey, and the faster code allocates, the more of its surveys meet one.
// So a survey that was not spoilt must also stand for those like it that were.
static double chance_of_no_collection(const AllocationCounters *now, uint64_t surveyed) {
    double between_collections = (double)now->total / MAX(now->collections, 1);
    return MAX(1 - (double)surveyed / MAX(between_collections, 1), LOWEST_CHANCE);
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
    double weight = 1 / chance_of_no_collection(now, now->total - earlier->total);
    mix->total += (uint64_t)(weight * (double)(now->total - earlier->total));
    mix->bytes[ALLOCATED_LARGE] += (uint64_t)(weight * (double)(now->large - earlier->large));
    mix->bytes[ALLOCATED_PINNED] += (uint64_t)(weight * (double)pinned);
    mix->bytes[ALLOCATED_ARRAY] += (uint64_t)(weight * (double)arrays);
    return true;
}

uint64_t allocation_counter_address(const Runtime *runtime, uint64_t capability,
                                    AllocationKind kind) {
    if (kind == ALLOCATED_LARGE)
        return runtime->generations + GENERATION_NEW_LARGE_WORDS;
    return kind == ALLOCATED_PINNED ? runtime_pinned_block_field(runtime, capability)
                                    : capability + CAPABILITY_CURRENT_ALLOC;
}
