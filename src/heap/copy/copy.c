#include "heap/copy/copy.h"

#include <sys/mman.h>

void heap_copy_destroy(HeapCopy *copy) {
    if (!copy)
        return;
    munmap(copy->bytes, copy->capacity);
    g_free(copy->blocks);
    g_free(copy->is_paid);
    g_free(copy->megablocks);
    g_free(copy->first_descriptors);
    g_free(copy->early_blocks);
    g_free(copy->early_fill);
    g_free(copy->needs_proof);
    g_clear_pointer(&copy->statics, g_array_unref);
    g_clear_pointer(&copy->structures, g_array_unref);
    g_clear_pointer(&copy->stable_pointers, g_array_unref);
    g_clear_pointer(&copy->loose_words, g_array_unref);
    running_threads_clear(&copy->running);
    g_free(copy);
}

static uint8_t *ranges_find(const GArray *ranges, uint64_t address, size_t size) {
    size_t count = count_at_or_below(ranges, address);
    const CopiedRange *range = count ? &g_array_index(ranges, CopiedRange, count - 1) : NULL;
    return range && address < range->end && size <= range->end - address
               ? range->bytes + (address - range->start)
               : NULL;
}

bool copied_ranges_read(const GArray *ranges, const Memory *memory) {
    for (guint i = 0; i < ranges->len; i++) {
        const CopiedRange *range = &g_array_index(ranges, CopiedRange, i);
        if (!memory_read(memory, range->start, range->bytes, range->end - range->start))
            return false;
    }
    return true;
}

uint8_t *heap_copy_static(const HeapCopy *copy, uint64_t address, size_t size) {
    return ranges_find(copy->statics, address, size);
}

static bool read_copy(void *context, uint64_t address, void *out, size_t size) {
    const HeapCopy *copy = context;
    const uint8_t *bytes = ranges_find(copy->structures, address, size);
    if (!bytes)
        bytes = heap_copy_static(copy, address, size);
    uint64_t offset = address - copy->base;
    if (!bytes && offset >= copy->size)
        return memory_read(&copy->target->source->memory, address, out, size);
    if (!bytes && size <= copy->size - offset && copy->blocks[offset / BLOCK_BYTES] & BLOCK_COPIED)
        bytes = copy->bytes + offset;
    if (bytes)
        memcpy(out, bytes, size);
    return bytes;
}

Memory heap_copy_memory(const HeapCopy *copy) {
    return (Memory){read_copy, (void *)copy};
}
