// Between two major collections, the closures of the oldest generation stay where they are, and
// most never change. So the heap at the instant of the pause can be put together from two reads:
//
// 1. Before the pause, all old blocks. Each group is judged by what it holds: see mutability.c.
// 2. In it, the young blocks, the old ones that are new, and all that can be written to.
//
// That leaves the groups whose only change would be one that is never undone, such as a thunk's
// evaluation. If such a group is the same after the pause as before it, it was so in the pause too.
// If it is not, nothing tells on which side of the pause it changed, so the pause is made again and
// reads it. No word of the copy is ever put together from two times.
#include "heap/copy/short_pause.h"

#include "heap/copy/block_map.h"
#include "heap/copy/mutability.h"
#include "heap/copy/read_batch.h"

#define MAX_ROUNDS 4
#define FEW_BLOCKS 256
// A program that changes new groups around so many pauses will go on doing so.
#define MOST_FAILED_PROOFS 2
#define COMPARED_BYTES MIB // at a time

static void read_in_pause(HeapCopy *copy, size_t head) {
    size_t end = block_map_group_end(copy, head);
    for (size_t i = head; i < end && copy->early_blocks[i] & BLOCK_COPIED; i++)
        copy->early_blocks[i] |= BLOCK_WANTED;
    copy->needs_proof[head] = false;
}

static void read_all_unproved_in_pause(HeapCopy *copy) {
    for (size_t head = 0; head < block_map_count(copy); head++) {
        if (copy->needs_proof[head])
            read_in_pause(copy, head);
    }
}

static void settle_megablocks(HeapCopy *copy) {
    for (size_t head = DESCRIPTOR_BLOCKS; head < block_map_count(copy);) {
        size_t first = head / MEGABLOCK_BLOCKS;
        size_t block = head;
        bool is_settled = copy->megablocks[first] == MEGABLOCK_IN_USE;
        while (is_settled && block < (first + 1) * MEGABLOCK_BLOCKS) {
            const uint8_t wanted = BLOCK_HEAD | BLOCK_OLD | BLOCK_COPIED;
            is_settled = (copy->blocks[block] & wanted) == wanted &&
                         !group_may_grow(block_map_descriptor(copy, block));
            block = block_map_group_end(copy, block);
        }
        size_t end = MAX(first + 1, (block + MEGABLOCK_BLOCKS - 1) / MEGABLOCK_BLOCKS);
        if (is_settled)
            memset(copy->megablocks + first, MEGABLOCK_SETTLED, end - first);
        head = end * MEGABLOCK_BLOCKS + DESCRIPTOR_BLOCKS;
    }
}

// Copies the old blocks that are new since the last round, and returns how many there were; or -1.
// The blocks of a compact region claim to be young, but never move.
static ssize_t copy_round(HeapCopy *copy, MutabilityScan *scan) {
    if (!block_map_survey(copy, &copy->target->source->memory))
        return -1;
    for (size_t i = 0; i < block_map_count(copy); i++) {
        if (copy->blocks[i] & BLOCK_COPIED || !(copy->blocks[i] & (BLOCK_OLD | BLOCK_COMPACT)))
            copy->blocks[i] &= (uint8_t)~BLOCK_WANTED;
    }
    if (!block_map_pay(copy) || !block_map_fetch(copy, NULL))
        return -1;
    size_t count = 0;
    for (size_t head = 0; head < block_map_count(copy); head++) {
        if (!(copy->blocks[head] & BLOCK_WANTED) || !(copy->blocks[head] & BLOCK_HEAD))
            continue;
        size_t end = block_map_group_end(copy, head);
        for (size_t i = head; i < end; i++)
            copy->early_blocks[i] = copy->blocks[i] & (uint8_t)~BLOCK_WANTED;
        copy->early_fill[head] = group_fill(block_map_descriptor(copy, head));
        Mutability mutability = group_mutability(scan, head);
        copy->needs_proof[head] = mutability == MUTATES_ONE_WAY;
        // A group is compared in one piece, and no piece may be large.
        if (mutability == MUTATES_FREELY ||
            (copy->needs_proof[head] && (end - head) * BLOCK_BYTES > COMPARED_BYTES))
            read_in_pause(copy, head);
        count += end - head;
    }
    settle_megablocks(copy);
    return (ssize_t)count;
}

// So that the pause spends no time on getting memory.
static bool make_ready(HeapCopy *copy) {
    const Memory *memory = &copy->target->source->memory;
    if (!block_map_survey(copy, memory) || !block_map_pay(copy))
        return false;
    block_map_touch(copy);
    return short_pause_is_valid(copy, memory);
}

bool short_pause_prepare(HeapCopy *copy) {
    const Memory *memory = &copy->target->source->memory;
    if (!copy->is_prepared)
        copy->major_collections =
            runtime_collections(copy->runtime, memory, copy->runtime->generation_count - 1);
    copy->is_prepared = true;
    g_autoptr(MutabilityScan) scan = mutability_scan_create(copy);
    ssize_t count = FEW_BLOCKS;
    for (int round = 0; round < MAX_ROUNDS && count >= FEW_BLOCKS; round++)
        count = short_pause_is_valid(copy, memory) ? copy_round(copy, scan) : -1;
    size_t unproved = 0;
    for (size_t head = 0; head < block_map_count(copy); head++)
        unproved += copy->needs_proof[head];
    if (unproved * BLOCK_BYTES <= copy->quick_bytes || copy->failed_proofs >= MOST_FAILED_PROOFS)
        read_all_unproved_in_pause(copy);
    return count >= 0 && make_ready(copy);
}

// A collection is counted before it has tidied its generation, so asking in this order misses none.
bool short_pause_is_valid(const HeapCopy *copy, const Memory *memory) {
    uint32_t oldest = copy->runtime->generation_count - 1;
    return !gc_is_collecting(copy->runtime, memory, oldest) &&
           runtime_collections(copy->runtime, memory, oldest) == copy->major_collections;
}

// A group that has grown since it was judged was read in the pause.
static bool awaits_proof(const HeapCopy *copy, size_t head) {
    return copy->needs_proof[head] && !(copy->blocks[head] & BLOCK_WANTED);
}

// Compares the groups that start in the next COMPARED_BYTES. Returns how many have changed.
static size_t compare_piece(HeapCopy *copy, MutabilityScan *scan, size_t first, GByteArray *later,
                            ReadBatch *batch) {
    size_t limit = MIN(first + COMPARED_BYTES / BLOCK_BYTES, block_map_count(copy));
    size_t size = 0;
    for (size_t head = first; head < limit; head++) {
        if (awaits_proof(copy, head))
            size = (head - first + 1) * BLOCK_BYTES + group_compared_bytes(copy, head);
    }
    g_byte_array_set_size(later, (guint)MAX(size, later->len));
    for (size_t head = first; head < limit; head++) {
        if (awaits_proof(copy, head))
            read_batch_add(
                batch, copy->base + head * BLOCK_BYTES, later->data + (head - first) * BLOCK_BYTES,
                (group_compared_bytes(copy, head) + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES);
    }
    read_batch_flush(batch);
    size_t changed = 0;
    for (size_t head = first; head < limit; head++) {
        if (awaits_proof(copy, head) &&
            group_has_changed(scan, head, (void *)(later->data + (head - first) * BLOCK_BYTES))) {
            read_in_pause(copy, head);
            changed++;
        }
    }
    return changed;
}

CopyOutcome short_pause_prove(HeapCopy *copy) {
    g_autoptr(MutabilityScan) scan = mutability_scan_create(copy);
    g_autoptr(GByteArray) later = g_byte_array_new();
    g_autofree ReadBatch *batch = read_batch_create(copy->target->source);
    size_t changed = 0;
    for (size_t first = 0; first < block_map_count(copy); first += COMPARED_BYTES / BLOCK_BYTES)
        changed += compare_piece(copy, scan, first, later, batch);
    bool has_compared = later->len > 0;
    if (batch->has_failed ||
        (has_compared && !short_pause_is_valid(copy, &copy->target->source->memory)))
        return COPY_OUTDATED;
    if (changed == 0)
        return COPY_DONE;
    if (++copy->failed_proofs >= MOST_FAILED_PROOFS)
        read_all_unproved_in_pause(copy);
    return make_ready(copy) ? COPY_TOO_EARLY : COPY_OUTDATED;
}
