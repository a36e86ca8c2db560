// Two ways in which byte arrays take far more memory than they seem to.
//
// A pinned array is never moved, so one small live one keeps its whole block. And a ByteString or a
// Text is a slice of a buffer, all of which stays alive however short the slice is.
#include "heap/mark/walk.h"

#include "heap/copy/block_map.h"

#define SMALLEST_SLICED_BUFFER 256
#define SLICED_SHARE 4

// During the walk, BLOCK_WANTED says that a pinned group holds something alive.
void byte_arrays_note(HeapWalk *walk, uint64_t offset, uint64_t words) {
    HeapCopy *copy = walk->copy;
    if (!(copy->blocks[offset / BLOCK_BYTES] & BLOCK_PINNED))
        return;
    walk->totals->pinned_live += words * WORD;
    copy->blocks[block_map_group_start(copy, offset / BLOCK_BYTES)] |= BLOCK_WANTED;
}

// Such an array neither moves nor changes its length, so it can be read after the pause.
bool byte_arrays_fetch(HeapWalk *walk, uint64_t offset) {
    HeapCopy *copy = walk->copy;
    size_t block = offset / BLOCK_BYTES;
    if (!(copy->blocks[block] & BLOCK_PINNED) ||
        !memory_read(&copy->target->source->memory, copy->base + block * BLOCK_BYTES,
                     copy->bytes + block * BLOCK_BYTES, BLOCK_BYTES))
        return false;
    copy->blocks[block] |= BLOCK_COPIED;
    return true;
}

static uint64_t length_at(const HeapWalk *walk, uint64_t offset) {
    return load_u64(walk->copy->bytes + offset + walk->layout->header_extra + BYTE_ARRAY_LENGTH);
}

void byte_arrays_note_slice(HeapWalk *walk, uint64_t offset, uint64_t bytes) {
    uint64_t length = length_at(walk, offset);
    uint64_t used = MIN(length, bytes);
    if (length < SMALLEST_SLICED_BUFFER || length > walk->copy->size)
        return;
    used += GPOINTER_TO_SIZE(g_hash_table_lookup(walk->slice_use, as_key(offset / WORD)));
    g_hash_table_insert(walk->slice_use, as_key(offset / WORD), as_key(used));
}

// The block that a capability is still filling is on none of the lists that +RTS -hT goes through.
static bool is_being_filled(const HeapWalk *walk, size_t block) {
    const Runtime *runtime = walk->copy->runtime;
    for (uint32_t i = 0; i < runtime->capability_count; i++) {
        uint64_t field = runtime_pinned_block_field(runtime, runtime->capabilities[i]);
        if (described_block(memory_field(&walk->memory, field, WORD)) ==
            walk->copy->base + block * BLOCK_BYTES)
            return true;
    }
    return false;
}

void byte_arrays_finish(HeapWalk *walk) {
    const HeapCopy *copy = walk->copy;
    LiveTotals *totals = walk->totals;
    for (size_t block = 0; block < block_map_count(copy); block++) {
        if (!(copy->blocks[block] & BLOCK_WANTED))
            continue;
        uint64_t bytes = (block_map_group_end(copy, block) - block) * BLOCK_BYTES;
        totals->pinned_blocks += bytes;
        if (copy->blocks[block] & BLOCK_OLD || !is_being_filled(walk, block))
            totals->pinned_as_profiled += blocks_pinned_as_profiled(
                walk->layout, (const void *)(copy->bytes + block * BLOCK_BYTES), bytes);
    }
    GHashTableIter buffers;
    g_hash_table_iter_init(&buffers, walk->slice_use);
    for (void *key, *value; g_hash_table_iter_next(&buffers, &key, &value);) {
        uint64_t length = length_at(walk, GPOINTER_TO_SIZE(key) * WORD);
        if (GPOINTER_TO_SIZE(value) < length / SLICED_SHARE) {
            totals->sliced_buffers += length;
            totals->sliced_used += GPOINTER_TO_SIZE(value);
        }
    }
}
