#include "heap/copy/copying.h"

#include "heap/copy/block_map.h"
#include "heap/copy/loose_words.h"
#include "heap/copy/short_pause.h"
#include "heap/room.h"

#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BLOCKS (HUGE_PAGE_BYTES / BLOCK_BYTES)
#define GROWTH_BYTES (256 * MIB)
#define QUICK_BYTES (4 * MIB) // are copied in about a millisecond
#define MAX_CAPACITY (512 * KIB * MIB)

static void range_clear(void *range) {
    g_free(((CopiedRange *)range)->bytes);
}

// The pages are touched now, so that filling them in the pause is quick.
static GArray *ranges_create(const GArray *extents, uint64_t alignment) {
    GArray *ranges = g_array_new(false, false, sizeof(CopiedRange));
    g_array_set_clear_func(ranges, range_clear);
    for (guint i = 0; i < extents->len; i++) {
        Extent extent = g_array_index(extents, Extent, i);
        CopiedRange range = {extent.start & -alignment, (extent.end + alignment - 1) & -alignment};
        range.bytes = g_malloc(range.end - range.start);
        memset(range.bytes, 1, range.end - range.start);
        g_array_append_val(ranges, range);
    }
    g_array_sort(ranges, compare_leading_key);
    return ranges;
}

// A huge page is far quicker to get than its 512 small ones, but is wasted where few of them are
// wanted, as among large byte arrays. Returns the memory that the wanted blocks will take.
static uint64_t choose_page_sizes(HeapCopy *copy) {
    madvise(copy->bytes, copy->capacity, MADV_DONTNEED); // the descriptors came in small pages
    uint64_t bytes = 0;
    size_t misalignment = (uintptr_t)copy->bytes % HUGE_PAGE_BYTES / BLOCK_BYTES;
    for (size_t first = 0, end = HUGE_PAGE_BLOCKS - misalignment; first < block_map_count(copy);
         first = end, end += HUGE_PAGE_BLOCKS) {
        size_t wanted = 0;
        for (size_t i = first; i < MIN(end, block_map_count(copy)); i++)
            wanted += !!(copy->blocks[i] & BLOCK_WANTED);
        bool is_dense = wanted > HUGE_PAGE_BLOCKS / 2;
        for (size_t i = first; i < end; i++)
            copy->is_paid[i] =
                is_dense || (copy->blocks[i] & BLOCK_WANTED && getpagesize() == BLOCK_BYTES);
        if (is_dense)
            madvise(copy->bytes + first * BLOCK_BYTES, (end - first) * BLOCK_BYTES, MADV_HUGEPAGE);
        bytes += is_dense ? HUGE_PAGE_BYTES : (wanted + 2 * DESCRIPTOR_BLOCKS) * BLOCK_BYTES;
    }
    return bytes;
}

static HeapCopy *reserve(const HeapTarget *target, const Runtime *runtime, Extent heap) {
    uint64_t size = heap.end - heap.start;
    uint64_t capacity = size + size / MEGABLOCK_BYTES / 4 * MEGABLOCK_BYTES + GROWTH_BYTES;
    void *bytes = size == 0 || capacity > MAX_CAPACITY
                      ? MAP_FAILED
                      : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    madvise(bytes, capacity, MADV_NOHUGEPAGE);
    madvise(bytes, capacity, MADV_DONTDUMP);
    HeapCopy *copy = g_new(HeapCopy, 1);
    *copy = (HeapCopy){target,
                       runtime,
                       heap.start,
                       size,
                       capacity,
                       bytes,
                       .blocks = g_malloc0(capacity / BLOCK_BYTES),
                       .is_paid = g_new0(bool, capacity / BLOCK_BYTES),
                       .megablocks = g_malloc0(capacity / MEGABLOCK_BYTES),
                       .first_descriptors = g_new0(BlockDescriptor, capacity / MEGABLOCK_BYTES),
                       .early_blocks = g_malloc0(capacity / BLOCK_BYTES),
                       .early_fill = g_new0(uint32_t, capacity / BLOCK_BYTES),
                       .needs_proof = g_new0(bool, capacity / BLOCK_BYTES),
                       .quick_bytes = QUICK_BYTES};
    return copy;
}

HeapCopy *heap_copy_create(const HeapTarget *target, const Runtime *runtime, uint64_t *allowance,
                           uint64_t *needed) {
    const Memory *memory = &target->source->memory;
    Extent heap = blocks_find_heap(runtime, memory);
    *needed = heap.end - heap.start;
    // Even the descriptors take a sixty-fourth.
    g_autoptr(HeapCopy) copy = *needed / (MEGABLOCK_BLOCKS / DESCRIPTOR_BLOCKS) <= *allowance
                                   ? reserve(target, runtime, heap)
                                   : NULL;
    if (!copy)
        return NULL;
    block_map_survey(copy, memory);
    copy->variables = gc_roots_find(
        runtime, memory, (Extent){copy->base, copy->base + copy->capacity}, target->statics);
    Extent stable = copy->variables.stable_entries;
    *needed = choose_page_sizes(copy) + (stable.end - stable.start);
    for (guint i = 0; i < target->statics->len; i++) {
        Extent extent = g_array_index(target->statics, Extent, i);
        *needed += extent.end - extent.start;
    }
    if (*needed > *allowance)
        return NULL;
    *allowance -= *needed;
    copy->allowance = allowance;
    g_autoptr(GArray) structures = gc_roots_structures(runtime);
    copy->statics = ranges_create(target->statics, WORD);
    copy->structures = ranges_create(structures, PAGE_BYTES); // as a page cache asks for them
    copy->stable_pointers = g_array_new(false, true, WORD);
    g_array_set_size(copy->stable_pointers, (guint)((stable.end - stable.start) / WORD));
    return g_steal_pointer(&copy);
}

static CopyOutcome read_roots(HeapCopy *copy, const Memory *memory) {
    const RootVariables *variables = &copy->variables;
    uint64_t table = variables->stable_entries.start;
    if (table && memory_field(memory, variables->stable_table, WORD) != table)
        return COPY_OUTDATED; // it has been outgrown
    for (int i = 0; i < MAX_CAF_LISTS && variables->caf_lists[i]; i++)
        copy->kept_cafs[i] = memory_field(memory, variables->caf_lists[i], WORD);
    return copied_ranges_read(copy->structures, memory) &&
                   (!table || memory_read(memory, table, copy->stable_pointers->data,
                                          variables->stable_entries.end - table))
               ? COPY_DONE
               : COPY_UNREADABLE;
}

CopyOutcome heap_copy_take(HeapCopy *copy, const Pause *pause, bool insists) {
    const Memory *memory = &pause->memory;
    running_threads_clear(&copy->running);
    if (copy->is_prepared && !short_pause_is_valid(copy, memory))
        return COPY_OUTDATED;
    if (!running_threads_find(copy->runtime, pause, insists, &copy->running))
        return COPY_TOO_EARLY;
    CopyOutcome outcome = read_roots(copy, memory);
    if (outcome != COPY_DONE)
        return outcome;
    if (!block_map_survey(copy, memory))
        return COPY_OUTDATED;
    block_map_skip_unused_nursery(copy, memory);
    g_clear_pointer(&copy->loose_words, g_array_unref);
    copy->loose_words = copy->is_nonmoving ? loose_words_read(copy, pause) : NULL;
    if (!block_map_pay(copy))
        return COPY_OUTDATED;
    return copied_ranges_read(copy->statics, memory) && block_map_fetch(copy, pause)
               ? COPY_DONE
               : COPY_UNREADABLE;
}
