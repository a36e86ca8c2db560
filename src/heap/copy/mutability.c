// An old closure changes in only three ways between two major collections:
//
// - The program writes to it. Its type says whether it can.
// - It is a thunk and is evaluated, or a byte array and is shrunk. Neither is ever undone.
// - It points to a young closure, which a minor collection moves.
#include "heap/copy/mutability.h"

#include "base/page_cache.h"
#include "heap/copy/block_map.h"
#include "heap/kinds.h"

struct MutabilityScan {
    HeapCopy *copy;
    PageCache *code;
    HeapKinds *kinds;
};

MutabilityScan *mutability_scan_create(HeapCopy *copy) {
    const ProcessSource *source = copy->target->source;
    MutabilityScan *scan = g_new(MutabilityScan, 1);
    *scan = (MutabilityScan){copy, page_cache_create(source->memory)};
    scan->kinds =
        heap_kinds_create(&copy->runtime->file.layout, source->map, page_cache_memory(scan->code));
    return scan;
}

void mutability_scan_destroy(MutabilityScan *scan) {
    heap_kinds_destroy(scan->kinds);
    page_cache_destroy(scan->code);
    g_free(scan);
}

// The survey came before the read, and a block that was old then stays so.
static inline bool may_move(const HeapCopy *copy, uint64_t word) {
    uint64_t offset = word - copy->base;
    return offset < copy->capacity &&
           !(copy->blocks[offset / BLOCK_BYTES] & (BLOCK_OLD | BLOCK_COMPACT));
}

static inline bool any_may_move(const HeapCopy *copy, const uint64_t *words, uint64_t count) {
    bool moves = false;
    for (uint64_t i = 0; i < count; i++)
        moves |= may_move(copy, words[i]);
    return moves;
}

size_t group_compared_bytes(const HeapCopy *copy, size_t head) {
    const BlockDescriptor *group = block_map_descriptor(copy, head);
    size_t end = head + 1;
    for (size_t limit = block_map_group_end(copy, head);
         end < limit && copy->blocks[end] & BLOCK_COPIED;)
        end++;
    return MIN((end - head) * BLOCK_BYTES, group->free - group->start) / WORD * WORD;
}

// For closures that cannot be stepped through: every word is tried as a header and as a pointer. A
// false alarm only has the group read again.
static Mutability try_every_word(MutabilityScan *scan, const uint64_t *words, size_t count) {
    const HeapCopy *copy = scan->copy;
    Mutability most = any_may_move(copy, words, count) ? MUTATES_FREELY : MUTATES_NEVER;
    for (size_t i = 0; i < count && most != MUTATES_FREELY; i++) {
        const HeapKind *kind = words[i] % WORD == 0 && code_map_find(scan->kinds->map, words[i])
                                   ? heap_kinds_of_code(scan->kinds, words[i], 0)
                                   : NULL;
        if (kind)
            most = MAX(most, kind->mutability);
    }
    return most;
}

// False if the closures do not lie end to end: an evaluated thunk, or an array that has been
// shrunk, leaves words behind that say nothing of their number. If `later` is given, the contents
// of byte arrays are taken from it.
static bool step_through(MutabilityScan *scan, size_t head, const uint64_t *later,
                         Mutability *most) {
    const HeapCopy *copy = scan->copy;
    const RtsLayout *layout = &copy->runtime->file.layout;
    uint64_t *words = (void *)(copy->bytes + head * BLOCK_BYTES);
    size_t count = group_compared_bytes(copy, head) / WORD;
    bool is_large = block_map_descriptor(copy, head)->flags & BF_LARGE;
    const HeapKind *kind = NULL;
    size_t at = 0;
    for (*most = MUTATES_NEVER; at < count && *most != MUTATES_FREELY && !(is_large && at > 0);) {
        if (!kind || kind->code != words[at]) {
            kind = heap_kinds_of_code(scan->kinds, words[at], 0);
            if (!kind || kind->info.type == TYPE_BLACKHOLE || kind->info.type == TYPE_IND)
                return false;
            *most = MAX(*most, kind->mutability);
        }
        const ClosureInfo *info = &kind->info;
        if (G_LIKELY(info->words > 0)) {
            if (info->words > count - at)
                return false;
            if (any_may_move(copy, words + at + info->first_pointer, info->pointers))
                *most = MUTATES_FREELY;
            at += info->words;
            continue;
        }
        ClosureShape shape;
        if (!closure_shape(layout, info, copy->base + head * BLOCK_BYTES + at * WORD, words + at,
                           is_large ? copy->size / WORD : count - at, &shape))
            return false;
        size_t end = MIN(at + shape.words, count);
        size_t contents = at + BYTE_ARRAY_PAYLOAD / WORD + closure_extra_words(layout);
        if (info->type != TYPE_ARR_WORDS && any_may_move(copy, words + at, end - at))
            *most = MUTATES_FREELY;
        else if (info->type == TYPE_ARR_WORDS && later && contents < end)
            memcpy(words + contents, later + contents, (end - contents) * WORD);
        at = end;
    }
    return true;
}

Mutability group_mutability(MutabilityScan *scan, size_t head) {
    const HeapCopy *copy = scan->copy;
    const BlockDescriptor *group = block_map_descriptor(copy, head);
    const uint64_t *words = (const void *)(copy->bytes + head * BLOCK_BYTES);
    // Only the first group of a compact region has the closure that says how large the region is.
    if (group->flags & BF_COMPACT)
        return untag(words[COMPACT_GROUP_OWNER]) - group->start < BLOCK_BYTES ? MUTATES_FREELY
                                                                              : MUTATES_NEVER;
    Mutability most = MUTATES_NEVER;
    if (group->flags & BF_PINNED || step_through(scan, head, NULL, &most))
        return most;
    return try_every_word(scan, words, group_compared_bytes(copy, head) / WORD);
}

bool group_has_changed(MutabilityScan *scan, size_t head, const uint64_t *later) {
    const uint8_t *kept = scan->copy->bytes + head * BLOCK_BYTES;
    size_t size = group_compared_bytes(scan->copy, head);
    Mutability unused;
    return memcmp(kept, later, size) != 0 &&
           (!step_through(scan, head, later, &unused) || memcmp(kept, later, size) != 0);
}
