// A region is a list of groups of blocks (rts/sm/CNF.c). Each has a header, and then closures one
// after another, of which the first is the region's own. Those never change or move, so they are
// read from the running program, and make the pause no longer. If the region has been freed since,
// what is read soon makes no sense, and the rest stays the region's.
#include "heap/mark/compact_regions.h"

#include "heap/copy/block_map.h"

#define WINDOW_WORDS 32768
#define LONGEST_HEADER_WORDS 8

// In words. The fields of the region's closure come after any header of a profiled build.
enum { GROUP_NEXT = 2, GROUP_HEADER_WORDS = 3 };
enum { REGION_HEAP_POINTER = 3, REGION_CURRENT_GROUP = 5, REGION_WORDS = 10 };

typedef struct {
    const HeapCopy *copy;
    HeapKinds *kinds;
    uint64_t code;
    CompactedVisit *visit;
    void *context;
    HeapKind *last;
    uint64_t start; // of the window
    uint64_t end;
    uint64_t window[WINDOW_WORDS + LONGEST_HEADER_WORDS];
} Scan;

static bool visit_closures(Scan *scan, uint64_t at, uint64_t end) {
    const RtsLayout *layout = scan->kinds->layout;
    while (at < end) {
        if (at < scan->start || MIN(at + LONGEST_HEADER_WORDS * sizeof at, end) > scan->end) {
            scan->start = at;
            scan->end = MIN(end, at + WINDOW_WORDS * sizeof at);
            if (!memory_read(&scan->copy->target->source->memory, at, scan->window, scan->end - at))
                return false;
        }
        const uint64_t *words = scan->window + (at - scan->start) / WORD;
        if (!scan->last || scan->last->code != words[0])
            scan->last = heap_kinds_get(scan->kinds, KIND_COMPACTED, words[0], scan->code);
        ClosureShape shape;
        if (!scan->last || scan->last->info.type == TYPE_TSO ||
            !closure_shape(layout, &scan->last->info, at, words, (end - at) / WORD, &shape) ||
            shape.words <= closure_extra_words(layout) ||
            !scan->visit(scan->context, scan->last, shape.words - closure_extra_words(layout)))
            return false;
        at += shape.words * WORD;
    }
    return true;
}

// The descriptor of the group that is being filled lags behind the region's own pointer.
void compact_region_visit(const HeapCopy *copy, HeapKinds *kinds, uint64_t region, uint64_t code,
                          CompactedVisit *visit, void *context) {
    g_autofree Scan *scan = g_malloc(sizeof *scan);
    memset(scan, 0, offsetof(Scan, window));
    scan->copy = copy;
    scan->kinds = kinds;
    scan->code = code;
    scan->visit = visit;
    scan->context = context;
    Memory memory = heap_copy_memory(copy);
    uint64_t fields = region + kinds->layout->header_extra;
    uint64_t current = memory_field(&memory, fields + REGION_CURRENT_GROUP * sizeof fields, WORD);
    uint64_t group = region - GROUP_HEADER_WORDS * sizeof group;
    uint64_t first = fields + REGION_WORDS * sizeof first;
    for (size_t left = block_map_count(copy);
         left > 0 && group - copy->base < copy->size && group % BLOCK_BYTES == 0; left--) {
        size_t block = (group - copy->base) / BLOCK_BYTES;
        uint64_t limit = copy->base + block_map_group_end(copy, block) * BLOCK_BYTES;
        uint64_t end = group == current
                           ? memory_field(&memory, fields + REGION_HEAP_POINTER * sizeof end, WORD)
                           : block_map_descriptor(copy, block)->free;
        if (!(copy->blocks[block] & BLOCK_COMPACT) || end > limit || end % WORD != 0 ||
            !visit_closures(scan, first, end))
            return;
        group = memory_field(&memory, group + GROUP_NEXT * sizeof group, WORD);
        first = group + GROUP_HEADER_WORDS * sizeof first;
    }
}
