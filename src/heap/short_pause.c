// Between two major collections, the closures of the oldest generation stay where they are, and
// most never change. So the heap at the instant of the pause can be put together from three reads:
//
// 1. Before it, all old blocks. Those that hold mutable closures are noted.
// 2. In it, the young blocks, the old ones that are new or were noted, and those on the runtime's
//    own list of old closures that point to young ones.
// 3. After it, the other old blocks again, for what changed between 1 and 2: thunks that were
//    updated, and pointers whose targets were promoted.
//
// The third read also sees what changed after the pause. A closure that was not on the runtime's
// list pointed only to old closures then, so a new pointer to anything else is of a later time, and
// the word from the first read is kept.
#include "heap/short_pause.h"

#include "heap/block_map.h"
#include "heap/late_updates.h"
#include "rts/closure_names.h"
#include "rts/info_table.h"

#define MAX_ROUNDS 4
#define FEW_BLOCKS 256
#define MERGED_BLOCKS 64
// How many pieces of that size, on each side of a thunk that has just been updated, are read first.
#define WIDEST_NEIGHBOURHOOD 16
// See want_next_thunks. These add at most 3.5 MiB to what the pause reads.
#define FEWEST_SWEPT_THUNKS 32
#define MAX_SWEEPS 2
#define SWEEP_REACH 3 // in pieces
// Pieces overlap by a few words, so that no closure's header is parted from its first field.
#define OVERLAP_BYTES ((size_t)CAF_WORDS * WORD)
#define BLOCK_WORDS (BLOCK_BYTES / WORD)
// Blocks whose only mutable closures are variables at rest are read in the pause unless there are
// more than this. The third read then has to do for them.
#define MAX_RESTING_BLOCKS 1024
// The runtime's closures are defined in one file, so their code lies within this of a thread's.
#define RUNTIME_CODE_REACH (64 * KIB)

// The closure types of the words that may be the header of one of the runtime's own closures.
typedef struct {
    const Memory *memory;
    uint64_t start;
    uint8_t types[2 * RUNTIME_CODE_REACH / WORD]; // one more than the type; 0 if not yet read
} RuntimeHeaders;

// A capability starts with the code of a black hole, which is in that file too.
static uint64_t runtime_code_start(const HeapCopy *copy, const Memory *memory) {
    return untag(memory_field(memory, copy->runtime->capabilities[0], WORD)) - RUNTIME_CODE_REACH;
}

static RuntimeHeaders *runtime_headers_create(const HeapCopy *copy) {
    RuntimeHeaders *headers = g_new0(RuntimeHeaders, 1);
    headers->memory = &copy->target->source->memory;
    headers->start = runtime_code_start(copy, headers->memory);
    return headers;
}

static inline uint32_t runtime_header_type(RuntimeHeaders *headers, uint64_t word) {
    uint64_t index = (word - headers->start) / WORD;
    if (G_LIKELY(index >= sizeof headers->types) || word % WORD != 0)
        return 0;
    if (headers->types[index] == 0) {
        uint32_t type = info_type(headers->memory, word);
        headers->types[index] = (uint8_t)(type < CLOSURE_TYPE_COUNT ? type + 1 : 1);
    }
    return headers->types[index] - 1U;
}

// Every word is tried as a header, since an updated thunk leaves words behind that no parse could
// step over. A false alarm only has the block read twice.
static Mutability scan_group(const HeapCopy *copy, RuntimeHeaders *headers, size_t head,
                             size_t end) {
    const BlockDescriptor *group = block_map_descriptor(copy, head);
    const uint64_t *words = (const void *)(copy->bytes + head * BLOCK_BYTES);
    size_t count = MIN((end - head) * BLOCK_WORDS, (group->free - group->start) / WORD);
    if (group->flags & BF_PINNED)
        count = 0;
    else if (group->flags & BF_COMPACT)
        count = MIN(count, WORD);
    else if (group->flags & BF_LARGE)
        count = 1;
    Mutability most = MUTATES_NEVER;
    for (size_t i = 0; i < count && most != MUTATES_OFTEN; i++) {
        uint32_t type = runtime_header_type(headers, words[i]);
        if (type >= TYPE_BLOCKING_QUEUE && type != TYPE_BLACKHOLE)
            most = MAX(most, closure_mutability(type));
    }
    return most;
}

static void want_copied(uint8_t *blocks, size_t head, size_t end) {
    for (size_t i = head; i < end && blocks[i] & BLOCK_COPIED; i++)
        blocks[i] |= BLOCK_WANTED;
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
// The blocks of a compact region claim to be young, but never move or change.
static ssize_t copy_round(HeapCopy *copy, RuntimeHeaders *headers, GArray *resting) {
    if (!block_map_survey(copy, headers->memory))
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
        Mutability mutability = scan_group(copy, headers, head, end);
        if (mutability == MUTATES_OFTEN)
            want_copied(copy->early_blocks, head, end);
        else if (mutability == MUTATES_RARELY)
            g_array_append_val(resting, head);
        count += end - head;
    }
    settle_megablocks(copy);
    return (ssize_t)count;
}

bool short_pause_prepare(HeapCopy *copy) {
    const Memory *memory = &copy->target->source->memory;
    if (!copy->is_prepared) {
        copy->major_collections =
            runtime_collections(copy->runtime, memory, copy->runtime->generation_count - 1);
        copy->is_prepared = true;
        if (!short_pause_is_valid(copy, memory) || !copied_ranges_read(copy->statics, memory))
            return false;
    }
    g_autofree RuntimeHeaders *headers = runtime_headers_create(copy);
    g_autoptr(GArray) resting = g_array_new(false, false, sizeof(size_t));
    ssize_t count = FEW_BLOCKS;
    for (int round = 0; round < MAX_ROUNDS && count >= FEW_BLOCKS; round++)
        count = short_pause_is_valid(copy, memory) ? copy_round(copy, headers, resting) : -1;
    for (guint i = 0; resting->len <= MAX_RESTING_BLOCKS && i < resting->len; i++) {
        size_t head = g_array_index(resting, size_t, i);
        want_copied(copy->early_blocks, head, block_map_group_end(copy, head));
    }
    if (count < 0 || !block_map_survey(copy, memory) || !block_map_pay(copy))
        return false;
    block_map_touch(copy);
    return short_pause_is_valid(copy, memory);
}

// A collection is counted before it has tidied its generation, so asking in this order misses none.
bool short_pause_is_valid(const HeapCopy *copy, const Memory *memory) {
    uint32_t oldest = copy->runtime->generation_count - 1;
    return !gc_is_collecting(copy->runtime, memory, oldest) &&
           runtime_collections(copy->runtime, memory, oldest) == copy->major_collections;
}

static bool needs_merge(uint8_t flags) {
    return (flags & (BLOCK_COPIED | BLOCK_WANTED | BLOCK_PINNED | BLOCK_COMPACT)) == BLOCK_COPIED;
}

// When the program resumes it may take our CPU for a few milliseconds, and force thousands of old
// thunks before the third read has begun; see short_pause_finish. So where it is sweeping through
// them, those that lie nearest are read in the pause. `counts` has the thunks just forced, by
// piece.
static void want_next_thunks(HeapCopy *copy, uint32_t *counts, size_t piece_count) {
    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        size_t busiest = 0;
        for (size_t piece = 1; piece < piece_count; piece++)
            busiest = counts[piece] > counts[busiest] ? piece : busiest;
        if (counts[busiest] < FEWEST_SWEPT_THUNKS)
            return;
        size_t first = busiest - MIN(busiest, SWEEP_REACH);
        size_t end = MIN(busiest + SWEEP_REACH + 1, piece_count);
        memset(counts + first, 0, (end - first) * sizeof *counts);
        for (size_t block = first * MERGED_BLOCKS;
             block < MIN(end * MERGED_BLOCKS, block_map_count(copy)); block++) {
            if (needs_merge(copy->blocks[block]) && copy->blocks[block] & BLOCK_HEAD &&
                !(block_map_descriptor(copy, block)->flags & BF_LARGE))
                want_copied(copy->blocks, block,
                            MIN(block_map_group_end(copy, block), block + MERGED_BLOCKS));
        }
    }
}

bool short_pause_want_remembered(HeapCopy *copy, const Memory *memory) {
    GArray *closures = g_array_set_size(copy->remembered, 0);
    if (!gc_roots_remembered(copy->runtime, memory, NULL, closures))
        return false;
    size_t caf_bytes = (size_t)CAF_WORDS * WORD + copy->runtime->file.layout.header_extra;
    size_t piece_count = block_map_count(copy) / MERGED_BLOCKS + 1;
    g_autofree uint32_t *thunk_counts = g_new0(uint32_t, piece_count);
    uint64_t runtime_code = runtime_code_start(copy, memory);
    for (guint i = 0; i < closures->len; i++) {
        uint64_t address = untag(g_array_index(closures, uint64_t, i));
        size_t block = (address - copy->base) / BLOCK_BYTES;
        uint8_t *caf =
            block < block_map_count(copy) ? NULL : heap_copy_static(copy, address, caf_bytes);
        if (caf && !memory_read(memory, address, caf, caf_bytes))
            return false;
        // Mutable closures are remembered too, and their code is the runtime's.
        if (block < block_map_count(copy) && copy->blocks[block] & BLOCK_COPIED)
            thunk_counts[block / MERGED_BLOCKS] +=
                load_u64(copy->bytes + (address - copy->base)) - runtime_code >=
                2 * RUNTIME_CODE_REACH;
        if (block < block_map_count(copy) && !(copy->blocks[block] & BLOCK_WANTED))
            want_copied(copy->blocks, block_map_group_start(copy, block),
                        block_map_group_end(copy, block));
    }
    want_next_thunks(copy, thunk_counts, piece_count);
    return true;
}

// Whether the word could have been in an old closure that the runtime did not remember.
static bool was_possible(const HeapCopy *copy, uint64_t word) {
    uint64_t offset = word - copy->base;
    if (offset >= copy->size)
        return offset >= copy->capacity;
    uint8_t flags = copy->blocks[offset / BLOCK_BYTES];
    if (flags & BLOCK_COMPACT || !(flags & BLOCK_OLD))
        return flags & BLOCK_COMPACT;
    size_t head = block_map_group_start(copy, offset / BLOCK_BYTES);
    return word < block_map_descriptor(copy, head)->free;
}

// A thunk that is only under evaluation now may not have been at the pause, when what it holds was
// still alive. If it was, its thread's stack will say so.
static bool was_updated(const HeapCopy *copy, RuntimeHeaders *headers, uint64_t target) {
    uint64_t offset = target - copy->base;
    return was_possible(copy, target) &&
           (target != untag(target) || offset >= copy->size ||
            !type_owns_black_holes(runtime_header_type(headers, load_u64(copy->bytes + offset))));
}

// The third read, in pieces of MERGED_BLOCKS.
typedef struct {
    const HeapCopy *copy;
    RuntimeHeaders *headers;
    uint8_t *scratch;
    size_t piece_count;
    bool *is_merged;
    LateUpdates *late;
    bool has_failed;
} LastRead;

static void merge(const LastRead *read, uint64_t *kept, const uint64_t *later, size_t count) {
    const HeapCopy *copy = read->copy;
    RuntimeHeaders *headers = read->headers;
    size_t target = FIELD_FIRST + closure_extra_words(&copy->runtime->file.layout);
    for (size_t i = 0; i < count; i++) {
        if (G_LIKELY(kept[i] == later[i]))
            continue;
        uint32_t type = runtime_header_type(headers, later[i]);
        if (type == TYPE_BLACKHOLE || type == CLOSURE_IND_STATIC || type == CLOSURE_IND) {
            if (i + target < count && was_updated(copy, headers, later[i + target])) {
                late_updates_save(read->late, kept + i, target);
                kept[i] = later[i];
                kept[i + target] = later[i + target];
            }
            i += target;
        } else if (type != CLOSURE_WHITEHOLE && was_possible(copy, later[i])) {
            kept[i] = later[i];
        }
    }
}

static bool merge_range(const LastRead *read, const CopiedRange *range) {
    uint8_t *scratch = read->scratch;
    const size_t piece = (size_t)MERGED_BLOCKS * BLOCK_BYTES;
    for (uint64_t at = 0, size = range->end - range->start;
         at < size && (at == 0 || size - at > OVERLAP_BYTES); at += piece) {
        size_t length = MIN(piece + OVERLAP_BYTES, size - at);
        if (!memory_read(read->headers->memory, range->start + at, scratch, length))
            return false;
        for (size_t i = 0; i < MIN(length, piece); i += BLOCK_BYTES) {
            uint8_t *kept = range->bytes + at + i;
            late_updates_look(read->late);
            if (memcmp(kept, scratch + i, MIN(BLOCK_BYTES, length - i)) != 0)
                merge(read, (void *)kept, (void *)(scratch + i),
                      MIN(BLOCK_BYTES + OVERLAP_BYTES, length - i) / WORD);
        }
    }
    return true;
}

static void merge_piece(LastRead *read, size_t piece) {
    if (piece >= read->piece_count || read->is_merged[piece])
        return;
    read->is_merged[piece] = true;
    const HeapCopy *copy = read->copy;
    size_t limit = MIN((piece + 1) * MERGED_BLOCKS, block_map_count(copy));
    for (size_t first = piece * MERGED_BLOCKS, end; !read->has_failed && first < limit;
         first = end + 1) {
        for (end = first; end < limit && needs_merge(copy->blocks[end]);)
            end++;
        size_t overlap =
            end < block_map_count(copy) && needs_merge(copy->blocks[end]) ? OVERLAP_BYTES : 0;
        CopiedRange run = {copy->base + first * BLOCK_BYTES,
                           copy->base + end * BLOCK_BYTES + overlap,
                           copy->bytes + first * BLOCK_BYTES};
        read->has_failed = !merge_range(read, &run);
    }
}

// Of size_t: the pieces in which the program had just updated a thunk, as it was paused.
static GArray *find_active_pieces(const LastRead *read) {
    const HeapCopy *copy = read->copy;
    GArray *pieces = g_array_new(false, false, sizeof(size_t));
    g_autofree bool *is_listed = g_new0(bool, read->piece_count);
    for (guint i = 0; i < copy->remembered->len; i++) {
        uint64_t offset = untag(g_array_index(copy->remembered, uint64_t, i)) - copy->base;
        size_t piece = offset / BLOCK_BYTES / MERGED_BLOCKS;
        if (offset >= copy->size || is_listed[piece] ||
            runtime_header_type(read->headers, load_u64(copy->bytes + offset)) != TYPE_BLACKHOLE)
            continue;
        is_listed[piece] = true;
        g_array_append_val(pieces, piece);
    }
    return pieces;
}

// A thunk that gets an old value after the pause looks like one that got it before, and would be
// missed, with what only it held. late_updates.c catches most of those, but it is best to read each
// thunk before the program gets to it.
// A collection lays a lazy structure out roughly in the order in which it will be forced, and so
// the next thunks lie near the last ones. The rest of the heap follows, and the statics come last.
bool short_pause_finish(HeapCopy *copy) {
    g_autofree RuntimeHeaders *headers = runtime_headers_create(copy);
    g_autofree uint8_t *scratch = g_malloc((MERGED_BLOCKS + 1) * (size_t)BLOCK_BYTES);
    size_t piece_count = block_map_count(copy) / MERGED_BLOCKS + 1;
    g_autofree bool *is_merged = g_new0(bool, piece_count);
    g_autoptr(LateUpdates) late = late_updates_create(copy);
    LastRead read = {copy, headers, scratch, piece_count, is_merged, late};
    g_autoptr(GArray) active = find_active_pieces(&read);
    for (size_t distance = 0; distance <= WIDEST_NEIGHBOURHOOD; distance++) {
        for (guint i = 0; i < active->len; i++) {
            merge_piece(&read, g_array_index(active, size_t, i) + distance);
            merge_piece(&read, g_array_index(active, size_t, i) - distance);
        }
    }
    for (size_t piece = 0; piece < piece_count; piece++)
        merge_piece(&read, piece);
    for (guint i = 0; !read.has_failed && i < copy->statics->len; i++)
        read.has_failed = !merge_range(&read, &g_array_index(copy->statics, CopiedRange, i));
    late_updates_undo(late);
    return !read.has_failed && short_pause_is_valid(copy, headers->memory);
}
