#include "heap/copy/block_map.h"

#include "heap/copy/read_batch.h"
#include "rts/info_table.h"

#include <unistd.h>

#define LONGEST_READ_BLOCKS 1024
#define SHARED_FETCH_BLOCKS 4096
#define MOST_FETCHING_THREADS 4
#define EVERY_BYTE UINT64_C(0x0101010101010101)

static uint8_t flags_of(const HeapCopy *copy, const BlockDescriptor *group) {
    uint32_t oldest = copy->runtime->generation_count - 1;
    return (uint8_t)(BLOCK_USED |
                     (oldest > 0 && group->generation_number == oldest ? BLOCK_OLD : 0) |
                     (group->flags & BF_PINNED ? BLOCK_PINNED : 0) |
                     (group->flags & BF_COMPACT ? BLOCK_COMPACT : 0) |
                     (group_is_nursery(group) ? BLOCK_NURSERY : 0));
}

// Of a byte array or a compact region only the size matters, and that is in the first block.
static bool has_pointers_throughout(const BlockDescriptor *group, const Memory *memory) {
    if (group->flags & (BF_PINNED | BF_COMPACT))
        return false;
    return !(group->flags & BF_LARGE) || closure_type(memory, group->start) != TYPE_ARR_WORDS;
}

static void note_group(HeapCopy *copy, const Memory *memory, size_t head, size_t count) {
    const BlockDescriptor *group = block_map_descriptor(copy, head);
    uint8_t flags = flags_of(copy, group);
    copy->is_nonmoving |= group->flags & BF_NONMOVING;
    if (flags & (BLOCK_OLD | BLOCK_COMPACT) && copy->early_fill[head] == group_fill(group)) {
        for (size_t i = head; i < head + count; i++)
            copy->blocks[i] = flags | (copy->early_blocks[i] & (BLOCK_COPIED | BLOCK_WANTED));
    } else {
        if (count > 1)
            memset(copy->blocks + head + 1,
                   flags | (has_pointers_throughout(group, memory) ? BLOCK_WANTED : 0), count - 1);
        copy->blocks[head] = flags | BLOCK_WANTED;
    }
    copy->blocks[head] |= BLOCK_HEAD;
}

// Half of the heap is often free, so of a megablock that was empty only the first descriptor is
// read, to see whether it still is.
static void find_newly_used(HeapCopy *copy) {
    size_t count = copy->size / MEGABLOCK_BYTES;
    g_autofree ReadBatch *batch = read_batch_create(copy->target->source);
    BlockDescriptor *firsts = copy->first_descriptors;
    uint64_t first_block = copy->base + DESCRIPTOR_BLOCKS * BLOCK_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (copy->megablocks[i] == MEGABLOCK_EMPTY)
            read_batch_add(batch, descriptor_address(first_block + i * MEGABLOCK_BYTES), &firsts[i],
                           sizeof firsts[i]);
    }
    read_batch_flush(batch);
    for (size_t i = 0; i < count; i++) {
        if (copy->megablocks[i] == MEGABLOCK_EMPTY &&
            firsts[i].start == first_block + i * MEGABLOCK_BYTES &&
            (firsts[i].free != UINT64_MAX ||
             firsts[i].blocks < MEGABLOCK_BLOCKS - DESCRIPTOR_BLOCKS))
            copy->megablocks[i] = MEGABLOCK_IN_USE;
    }
}

// Returns the block after the last group. A descriptor is trusted only if it names its own block:
// what looks like one may be left over from an earlier use of the memory.
static size_t survey_megablock(HeapCopy *copy, const Memory *memory, size_t megablock) {
    size_t block = megablock * MEGABLOCK_BLOCKS + DESCRIPTOR_BLOCKS;
    size_t end = (megablock + 1) * MEGABLOCK_BLOCKS;
    bool has_groups =
        copy->megablocks[megablock] == MEGABLOCK_IN_USE &&
        memory_read(memory, copy->base + megablock * MEGABLOCK_BYTES,
                    copy->bytes + megablock * MEGABLOCK_BYTES, DESCRIPTOR_BLOCKS * BLOCK_BYTES);
    copy->megablocks[megablock] = MEGABLOCK_EMPTY;
    while (has_groups && block < end) {
        const BlockDescriptor *group = block_map_descriptor(copy, block);
        size_t count = group->blocks;
        if (group->start != copy->base + block * BLOCK_BYTES || count == 0 ||
            count > block_map_count(copy) - block) {
            count = 1;
        } else if (group_holds_closures(group)) {
            note_group(copy, memory, block, count);
            copy->megablocks[megablock] = MEGABLOCK_IN_USE;
        } else {
            count = MIN(count, end - block);
        }
        block += count;
    }
    return MAX(block, end);
}

bool block_map_survey(HeapCopy *copy, const Memory *memory) {
    copy->size =
        blocks_heap_end(memory, copy->base + copy->size, copy->base + copy->capacity) - copy->base;
    if (copy->size >= copy->capacity)
        return false;
    find_newly_used(copy);
    memset(copy->blocks, 0, block_map_count(copy));
    for (size_t megablock = 0; megablock < copy->size / MEGABLOCK_BYTES;) {
        size_t first = megablock * MEGABLOCK_BLOCKS;
        size_t end = first + MEGABLOCK_BLOCKS;
        if (copy->megablocks[megablock] == MEGABLOCK_SETTLED)
            memcpy(copy->blocks + first, copy->early_blocks + first, MEGABLOCK_BLOCKS);
        else
            end = survey_megablock(copy, memory, megablock);
        megablock = (end + MEGABLOCK_BLOCKS - 1) / MEGABLOCK_BLOCKS;
    }
    return true;
}

// Such blocks still hold the closures of an earlier round, and do not say so themselves.
void block_map_skip_unused_nursery(HeapCopy *copy, const Memory *memory) {
    const uint8_t unskipped = BLOCK_NURSERY | BLOCK_HEAD | BLOCK_WANTED;
    g_autoptr(GArray) lists = blocks_unused_nursery(copy->runtime, memory);
    for (guint i = 0; i < lists->len; i++) {
        uint64_t link = g_array_index(lists, uint64_t, i);
        for (;;) {
            size_t block = (described_block(link) - copy->base) / BLOCK_BYTES;
            if (block >= block_map_count(copy) || (copy->blocks[block] & unskipped) != unskipped)
                break;
            copy->blocks[block] &= (uint8_t)~BLOCK_WANTED;
            link = block_map_descriptor(copy, block)->link;
        }
    }
}

// In a short pause nearly no block is wanted, so they are passed over eight at a time.
static size_t next_wanted(const HeapCopy *copy, size_t block, size_t count) {
    while (block < count && !(copy->blocks[block] & BLOCK_WANTED)) {
        bool has_none =
            block % WORD == 0 && !(load_u64(copy->blocks + block) & BLOCK_WANTED * EVERY_BYTE);
        block += has_none ? WORD : 1;
    }
    return block;
}

// Memory is taken by the page, which may hold several blocks.
bool block_map_pay(HeapCopy *copy) {
    size_t page_bytes = (size_t)getpagesize();
    size_t count = block_map_count(copy);
    for (size_t i = next_wanted(copy, 0, count); i < count; i = next_wanted(copy, i + 1, count)) {
        bool *is_paid = &copy->is_paid[i - i % (page_bytes / BLOCK_BYTES)];
        if (*is_paid)
            continue;
        if (*copy->allowance < page_bytes)
            return false;
        *copy->allowance -= page_bytes;
        *is_paid = true;
    }
    return true;
}

typedef struct {
    HeapCopy *copy;
    const Pause *pause;
    atomic_size_t next_piece;
    atomic_bool has_failed;
} Fetch;

// Reads pieces of LONGEST_READ_BLOCKS until none is left. Any number of threads may.
static void *fetch_pieces(void *context) {
    Fetch *fetch = context;
    HeapCopy *copy = fetch->copy;
    g_autofree ReadBatch *batch = read_batch_create(copy->target->source);
    size_t count = block_map_count(copy);
    for (size_t start;
         !fetch->has_failed && (start = fetch->next_piece++ * LONGEST_READ_BLOCKS) < count;) {
        size_t limit = MIN(start + LONGEST_READ_BLOCKS, count);
        for (size_t i = next_wanted(copy, start, limit); i < limit;
             i = next_wanted(copy, i + 1, limit)) {
            copy->blocks[i] |= BLOCK_COPIED;
            read_batch_add(batch, copy->base + i * BLOCK_BYTES, copy->bytes + i * BLOCK_BYTES,
                           BLOCK_BYTES);
        }
        if ((fetch->pause && pause_is_over(fetch->pause)) || batch->has_failed)
            fetch->has_failed = true;
    }
    read_batch_flush(batch);
    if (batch->has_failed)
        fetch->has_failed = true;
    return NULL;
}

static bool has_much_to_fetch(const HeapCopy *copy) {
    size_t count = block_map_count(copy);
    size_t wanted = 0;
    for (size_t i = next_wanted(copy, 0, count); i < count && wanted < SHARED_FETCH_BLOCKS;
         i = next_wanted(copy, i + 1, count))
        wanted++;
    return wanted == SHARED_FETCH_BLOCKS;
}

// The CPUs that a stopped program has left are free, so a long pause is shared among them.
bool block_map_fetch(HeapCopy *copy, const Pause *pause) {
    Fetch fetch = {copy, pause};
    GThread *helpers[MOST_FETCHING_THREADS - 1];
    size_t count = pause && !copy->target->source->core_path && has_much_to_fetch(copy)
                       ? MIN(g_get_num_processors(), MOST_FETCHING_THREADS) - 1
                       : 0;
    for (size_t i = 0; i < count; i++)
        helpers[i] = g_thread_new("heap copy", fetch_pieces, &fetch);
    fetch_pieces(&fetch);
    for (size_t i = 0; i < count; i++)
        g_thread_join(helpers[i]);
    return !fetch.has_failed;
}

void block_map_touch(HeapCopy *copy) {
    size_t count = block_map_count(copy);
    for (size_t i = next_wanted(copy, 0, count); i < count; i = next_wanted(copy, i + 1, count))
        __atomic_fetch_or((volatile uint8_t *)copy->bytes + i * BLOCK_BYTES, 0, __ATOMIC_RELAXED);
}

BlockTotals block_map_totals(const HeapCopy *copy) {
    BlockTotals totals = {0};
    for (size_t i = 0; i < block_map_count(copy); i++) {
        totals.used_bytes += copy->blocks[i] & BLOCK_USED ? BLOCK_BYTES : 0;
        totals.old_bytes +=
            copy->blocks[i] & BLOCK_OLD && copy->blocks[i] & (BLOCK_COPIED | BLOCK_WANTED)
                ? BLOCK_BYTES
                : 0;
        totals.nursery_bytes += copy->blocks[i] & BLOCK_NURSERY ? BLOCK_BYTES : 0;
        totals.copied_bytes += copy->blocks[i] & (BLOCK_COPIED | BLOCK_WANTED) ? BLOCK_BYTES : 0;
    }
    return totals;
}

static bool is_tail(uint8_t flags) {
    return (flags & (BLOCK_USED | BLOCK_HEAD)) == BLOCK_USED;
}

// A closure starts in the first megablock of its group, since it must have a descriptor.
size_t block_map_group_start(const HeapCopy *copy, size_t block) {
    while (block % MEGABLOCK_BLOCKS > 0 && is_tail(copy->blocks[block]))
        block--;
    return block;
}

size_t block_map_group_end(const HeapCopy *copy, size_t block) {
    for (block++; block < block_map_count(copy) && is_tail(copy->blocks[block]);)
        block++;
    return block;
}
