// Marks what is alive, as the garbage collector would, and counts it by kind.
//
// A closure is marked by writing over its header in the copy: its kind and its number in the graph
// take the place of its code. An evaluated thunk has become an indirection to its value, which the
// next collection will remove, so it is passed through and not counted. Only the compacting
// collector leaves those of the oldest generation in place for good.
//
// The heap may be damaged or hostile. Every pointer must lead to a block in use and a header in
// code, and every closure must fit; one that does not is counted, and left.
#include "heap/mark/walk.h"

#include "heap/copy/block_map.h"
#include "heap/mark/compact_regions.h"
#include "rts/info_table.h"

G_STATIC_ASSERT(MAX_KINDS == 1 << KIND_BITS);

#define MARK UINT64_C(0xa5) // in the top byte, where no address has it
#define MARK_SHIFT 56
#define MARK_IS_ROOT (UINT64_C(1) << 55)
#define MARK_NODE_SHIFT 24
#define LONGEST_INDIRECTION_CHAIN 64
#define LONGEST_PENDING (UINT32_C(1) << 30)
#define PREFETCHED_FIELDS 6
#define STEPS_BETWEEN_CHECKS 65536

static inline bool is_marked(uint64_t header) {
    return header >> MARK_SHIFT == MARK;
}

void walk_note_bad_pointer(HeapWalk *walk) {
    walk->totals->unfollowed += !walk->is_guessing;
}

// The census is worth more than the graph, so the graph goes first when memory is short.
static bool drop_graph(HeapWalk *walk) {
    if (walk->graph->node_count == 0)
        return false;
    heap_graph_clear(walk->graph, walk->allowance);
    return true;
}

static inline bool make_room(HeapWalk *walk, BigArray *array, size_t bytes) {
    return big_array_reserve(array, bytes, walk->allowance) || !drop_graph(walk);
}

static inline uint32_t add_node(HeapWalk *walk, const HeapKind *kind, uint32_t parent) {
    HeapGraph *graph = walk->graph;
    if (graph->node_count == 0 || (graph->node_count == MAX_NODES - 1 && drop_graph(walk)) ||
        !make_room(walk, &graph->nodes, (graph->node_count + 1) * sizeof(HeapNode)))
        return 0;
    heap_graph_nodes(graph)[graph->node_count] = (HeapNode){
        parent, kind->index % MAX_KINDS,
        walk->fields_left <= MOST_FIELDS_LEFT ? walk->fields_left & MOST_FIELDS_LEFT : 0};
    return graph->node_count++;
}

static inline void take_srt(HeapWalk *walk, HeapKind *kind) {
    if (G_UNLIKELY(!kind->has_taken_srt) && kind->info.srt)
        walk_note_static(walk, kind->info.srt);
    kind->has_taken_srt = true;
}

uint32_t walk_add_node(HeapWalk *walk, HeapKind *kind, uint32_t parent) {
    walk->is_cut_short |= !kind;
    uint32_t node = kind ? add_node(walk, kind, parent) : 0;
    if (node && parent == 0)
        g_array_append_val(walk->graph->roots, node);
    return node;
}

static inline void add_edge(HeapWalk *walk, uint32_t from, uint64_t mark) {
    HeapGraph *graph = walk->graph;
    uint32_t to = (uint32_t)(mark >> MARK_NODE_SHIFT) % MAX_NODES;
    if (walk->paths == PATHS_DOMINATORS && to >= walk->first_new && to < graph->node_count &&
        to != from && !(mark & MARK_IS_ROOT) && heap_graph_nodes(graph)[to].parent != from &&
        make_room(walk, &graph->edges, (graph->edge_count + 1) * sizeof(HeapEdge)))
        ((HeapEdge *)graph->edges.data)[graph->edge_count++] = (HeapEdge){from, to};
}

static inline void prefetch(const HeapWalk *walk, uint64_t pointer) {
    uint64_t offset = pointer - walk->copy->base;
    if (offset < walk->copy->size)
        __builtin_prefetch(walk->copy->bytes + offset, 1);
}

static inline void push(HeapWalk *walk, const uint64_t *words, uint32_t count, bool are_frames,
                        uint32_t parent) {
    size_t bytes = (walk->pending_count + 1) * sizeof(Pending);
    walk->words_left -= count;
    if (G_UNLIKELY(walk->words_left < 0) ||
        (!big_array_reserve(&walk->pending, bytes, walk->allowance) &&
         !(drop_graph(walk) && big_array_grow(&walk->pending, bytes, walk->allowance)))) {
        walk->is_cut_short = true;
        return;
    }
    ((Pending *)walk->pending.data)[walk->pending_count++] =
        (Pending){words, count % (2 * LONGEST_PENDING), are_frames, parent};
    for (uint32_t i = 0; i < MIN(count, PREFETCHED_FIELDS); i++)
        prefetch(walk, words[i]);
}

static void push_pointers(HeapWalk *walk, const uint64_t *words, uint64_t count, uint32_t parent) {
    for (uint64_t done = 0; done < count; done += LONGEST_PENDING)
        push(walk, words + done, (uint32_t)MIN(count - done, LONGEST_PENDING), false, parent);
}

static void push_bitmap(HeapWalk *walk, const uint64_t *words, uint64_t count, const Bitmap *bitmap,
                        uint32_t parent) {
    count = MIN(count, bitmap->size);
    for (uint64_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && bitmap_has_pointer(bitmap, end);)
            end++;
        push_pointers(walk, words + first, end - first, parent);
    }
}

void walk_note_static(HeapWalk *walk, uint64_t address) {
    uint64_t *slot = &walk->static_cache[address / WORD % STATIC_CACHE_SLOTS];
    if (address == 0) {
        walk_note_bad_pointer(walk);
    } else if (*slot != address) {
        *slot = address;
        if (g_hash_table_add(walk->statics_seen, as_key(address / WORD)))
            g_array_append_val(walk->statics_met, address);
    }
}

// The closure that stands for the one at `offset`, in a block that is not simply there: a compact
// region is alive as a whole. Returns UINT64_MAX if there is none.
static uint64_t relocate(HeapWalk *walk, uint64_t offset) {
    const HeapCopy *copy = walk->copy;
    if (!(copy->blocks[offset / BLOCK_BYTES] & BLOCK_COMPACT))
        return byte_arrays_fetch(walk, offset) ? offset : UINT64_MAX;
    size_t head = block_map_group_start(copy, offset / BLOCK_BYTES);
    const uint64_t *group = (const void *)(copy->bytes + head * BLOCK_BYTES);
    uint64_t owner = untag(group[COMPACT_GROUP_OWNER]) - copy->base;
    return owner < copy->size && copy->blocks[owner / BLOCK_BYTES] & BLOCK_COPIED ? owner
                                                                                  : UINT64_MAX;
}

static inline bool is_simply_there(const HeapCopy *copy, uint64_t offset) {
    return (copy->blocks[offset / BLOCK_BYTES] & (BLOCK_COPIED | BLOCK_COMPACT)) == BLOCK_COPIED;
}

static Closure locate(HeapWalk *walk, uint64_t pointer) {
    const HeapCopy *copy = walk->copy;
    Closure closure = {.address = untag(pointer)};
    uint64_t offset = closure.address - copy->base;
    if (offset >= copy->size) {
        closure.kind =
            heap_kinds_of_code(walk->kinds, memory_field(&walk->memory, closure.address, WORD), 0);
        return closure;
    }
    offset = is_simply_there(copy, offset) ? offset : relocate(walk, offset);
    if (offset == UINT64_MAX)
        return closure;
    closure = (Closure){NULL, copy->base + offset, (void *)(copy->bytes + offset),
                        (copy->size - offset) / WORD};
    uint64_t header = closure.words[0];
    uint32_t index = header % (1U << MARK_NODE_SHIFT);
    closure.is_reached = is_marked(header) && index < walk->kinds->all->len;
    closure.kind = closure.is_reached ? heap_kinds_at(walk->kinds, index)
                                      : heap_kinds_of_code(walk->kinds, header, 0);
    return closure;
}

// What the closure is an indirection to, or 0.
static uint64_t indirection_target(HeapWalk *walk, const Closure *closure) {
    uint32_t type = closure->kind ? closure->kind->info.type : 0;
    if (!type_is_indirection(type) || type == TYPE_IND_STATIC || !closure->words ||
        closure->available <= closure_position(walk->layout, INDIRECTEE))
        return 0;
    uint64_t target = closure->words[closure_position(walk->layout, INDIRECTEE)];
    if (type == TYPE_IND || target != untag(target))
        return target;
    const HeapKind *owner = locate(walk, target).kind;
    return owner && type_owns_black_holes(owner->info.type) ? 0 : target;
}

static Closure resolve(HeapWalk *walk, uint64_t pointer, bool stops_at_lasting) {
    for (int i = 0; i < LONGEST_INDIRECTION_CHAIN; i++) {
        Closure closure = locate(walk, pointer);
        pointer = indirection_target(walk, &closure);
        if (!pointer ||
            (stops_at_lasting &&
             walk->copy->blocks[(closure.address - walk->copy->base) / BLOCK_BYTES] & BLOCK_OLD))
            return closure;
    }
    return (Closure){0};
}

Closure walk_peek(HeapWalk *walk, uint64_t pointer) {
    return resolve(walk, pointer, false);
}

bool walk_argument_bitmap(HeapWalk *walk, const Closure *function, Bitmap *out) {
    if (!function->kind)
        return false;
    uint32_t type = function->kind->info.type;
    if (type == TYPE_BCO && function->words)
        *out = closure_bytecode_bitmap(walk->layout, function->words, function->available);
    else if (type_is_function(type))
        *out = function->kind->info.bitmap;
    else
        return false;
    return true;
}

// A frame that holds a function's arguments has their number and the function before them; one of
// the interpreter has its bytecode object.
bool walk_read_frame(HeapWalk *walk, const uint64_t *words, uint64_t available, StackFrame *out) {
    HeapKind *kind = heap_kinds_of_code(walk->kinds, words[0], 0);
    if (!kind || !type_is_frame(kind->info.type))
        return false;
    *out = (StackFrame){kind, kind->info.type, kind->info.words, 1, 1, kind->info.bitmap};
    if (out->words > 0)
        return out->words <= available;
    out->first_pointer = out->type == TYPE_RET_FUN ? RET_FUN_FUNCTION / WORD : 1;
    out->payload = out->first_pointer + 1;
    Closure function =
        available >= out->payload ? walk_peek(walk, words[out->first_pointer]) : (Closure){0};
    if (!walk_argument_bitmap(walk, &function, &out->bitmap))
        return false;
    uint64_t count = out->type == TYPE_RET_FUN ? words[RET_FUN_SIZE / WORD] : out->bitmap.size;
    out->words = out->payload + count;
    if (out->type == TYPE_RET_FUN)
        out->kind = heap_kinds_get(walk->kinds, KIND_RUNNING_CODE, function.kind->code, 0);
    return out->kind && count <= available - out->payload;
}

// The code of the function that a thunk or a partial application will call, or 0.
static uint64_t applied_code(HeapWalk *walk, uint64_t pointer) {
    Closure function = walk_peek(walk, pointer);
    if (function.kind && function.kind->info.type == TYPE_PAP && function.is_reached)
        return function.kind->detail;
    ClosureShape shape;
    if (function.kind && function.kind->info.type == TYPE_PAP && function.words &&
        closure_shape(walk->layout, &function.kind->info, function.address, function.words,
                      function.available, &shape))
        function = walk_peek(walk, function.words[shape.pointers[0].first]);
    return function.kind && type_is_function(function.kind->info.type) ? function.kind->code : 0;
}

static inline uint32_t count(HeapWalk *walk, HeapKind *kind, uint64_t *closure, uint64_t words,
                             uint32_t parent) {
    uint32_t node = add_node(walk, kind, parent);
    uint64_t offset = (uint64_t)((uint8_t *)closure - walk->copy->bytes);
    closure[0] = MARK << MARK_SHIFT | (uint64_t)node << MARK_NODE_SHIFT | kind->index;
    kind->objects++;
    kind->words += words - walk->extra;
    walk->totals->live += (words - walk->extra) * WORD;
    if (walk->copy->blocks[offset / BLOCK_BYTES] & BLOCK_NURSERY)
        walk->totals->live_in_nursery += (words - walk->extra) * WORD;
    take_srt(walk, kind);
    return node;
}

// A closure longer than its first block must end in a later block of a group.
static bool fits(const HeapWalk *walk, const Closure *closure, const ClosureShape *shape) {
    uint64_t offset = closure->address - walk->copy->base;
    size_t last = (offset + shape->words * WORD - 1) / BLOCK_BYTES;
    if (closure->kind->info.type == TYPE_COMPACT_NFDATA)
        return shape->words <= walk->copy->size / WORD;
    return last == offset / BLOCK_BYTES ||
           (walk->copy->blocks[last] & (BLOCK_USED | BLOCK_HEAD)) == BLOCK_USED;
}

static void push_fields(HeapWalk *walk, const uint64_t *words, const ClosureShape *shape,
                        uint32_t node) {
    for (uint64_t i = 0; i < shape->log.count; i += closure_log_stride(walk->layout))
        push_pointers(walk, words + shape->log.first + i, LOG_ENTRY_POINTERS, node);
    if (shape->frames.count > 0)
        push(walk, words + shape->frames.first, (uint32_t)MIN(shape->frames.count, LONGEST_PENDING),
             true, node);
    if (shape->arguments.count > 0) {
        Closure function = walk_peek(walk, words[shape->arguments.first - 1]);
        Bitmap bitmap;
        if (walk_argument_bitmap(walk, &function, &bitmap))
            push_bitmap(walk, words + shape->arguments.first, shape->arguments.count, &bitmap,
                        node);
        else
            walk_note_bad_pointer(walk);
    }
    for (int i = MAX_POINTER_RANGES; i-- > 0;)
        push_pointers(walk, words + shape->pointers[i].first, shape->pointers[i].count, node);
}

// True if it is a thread that is a root in its own right, and not the one that is being opened.
static bool defers_thread(HeapWalk *walk, uint64_t tso) {
    if (tso == walk->opened_thread || !g_hash_table_contains(walk->unfinished_threads, as_key(tso)))
        return false;
    void *thread;
    if (g_hash_table_steal_extended(walk->waiting_threads, as_key(tso), NULL, &thread))
        g_ptr_array_add(walk->threads_met, thread);
    return true;
}

// A Text points to its buffer, and a ByteString to a ForeignPtrContents that does.
static void note_slice(HeapWalk *walk, const HeapKind *kind, const uint64_t *words) {
    uint64_t first = 1 + walk->extra;
    Closure buffer = walk_peek(walk, words[first]);
    if (buffer.words && buffer.kind && type_is_constructor(buffer.kind->info.type) &&
        buffer.kind->info.pointers > 0 && buffer.available > first)
        buffer = walk_peek(walk, buffer.words[first]);
    if (buffer.words && buffer.kind && buffer.kind->info.type == TYPE_ARR_WORDS &&
        buffer.available > first)
        byte_arrays_note_slice(walk, buffer.address - walk->copy->base,
                               words[kind->info.words - 1] * kind->slice_unit);
}

static void add_size(HeapWalk *walk, uint64_t words) {
    HeapGraph *graph = walk->graph;
    if (make_room(walk, &graph->sizes, (graph->size_count + 1) * WORD))
        ((uint64_t *)graph->sizes.data)[graph->size_count++] = words;
}

typedef struct {
    HeapWalk *walk;
    HeapKind *kind;
    uint32_t node;
    size_t size_index;
    uint64_t words; // that are not yet some object's
} OpenRegion;

static bool count_compacted(void *context, HeapKind *kind, uint64_t words) {
    OpenRegion *region = context;
    HeapWalk *walk = region->walk;
    if (words > region->words || (walk->is_cancelled && *walk->is_cancelled))
        return false;
    region->words -= words;
    region->kind->words -= words;
    kind->words += words;
    kind->objects++;
    if (add_node(walk, kind, region->node) && kind->info.words == 0)
        add_size(walk, words);
    return true;
}

// The region keeps the part of its size that is no object's.
static void open_region(HeapWalk *walk, const Closure *closure, uint64_t words, uint32_t node) {
    OpenRegion region = {walk, closure->kind, node, walk->graph->size_count - 1, words};
    compact_region_visit(walk->copy, walk->kinds, closure->address, closure->kind->code,
                         count_compacted, &region);
    if (walk->graph->node_count > 0)
        ((uint64_t *)walk->graph->sizes.data)[region.size_index] = region.words;
}

static void count_special(HeapWalk *walk, const Closure *closure, const ClosureShape *shape,
                          uint32_t parent) {
    HeapKind *kind = closure->kind;
    uint32_t type = kind->info.type;
    bool applies = type == TYPE_PAP || (type_is_thunk(type) && !kind->is_plain);
    uint64_t code = applies ? applied_code(walk, closure->words[shape->pointers[0].first]) : 0;
    HeapKind *finer = code ? heap_kinds_of_code(walk->kinds, kind->code, code) : NULL;
    uint32_t node = count(walk, finer ? finer : kind, closure->words, shape->words, parent);
    if (node && kind->info.words == 0)
        add_size(walk, shape->words - walk->extra);
    if (type == TYPE_COMPACT_NFDATA)
        open_region(walk, closure, shape->words - walk->extra, node);
    else if (type == TYPE_ARR_WORDS)
        byte_arrays_note(walk, closure->address - walk->copy->base, shape->words - walk->extra);
    else if (kind->slice_unit)
        note_slice(walk, kind, closure->words);
    else if (type == TYPE_TSO && closure->address == walk->opened_thread)
        closure->words[0] |= MARK_IS_ROOT;
    else if (type == TYPE_TSO)
        walk->totals->finished_threads++;
    push_fields(walk, closure->words, shape, node);
}

static void visit_special(HeapWalk *walk, uint64_t pointer, uint32_t parent) {
    Closure closure = resolve(walk, pointer, walk->old_indirections_last);
    ClosureShape shape;
    if (closure.kind && !closure.words)
        walk_note_static(walk, closure.address);
    else if (closure.is_reached)
        add_edge(walk, parent, closure.words[0]);
    else if (!closure.kind ||
             !closure_shape(walk->layout, &closure.kind->info, closure.address, closure.words,
                            closure.available, &shape) ||
             !fits(walk, &closure, &shape))
        walk_note_bad_pointer(walk);
    else if (closure.kind->info.type != TYPE_TSO || !defers_thread(walk, closure.address))
        count_special(walk, &closure, &shape, parent);
}

// Nearly all the time of a census is spent here, on constructors, functions and thunks.
static inline void visit(HeapWalk *walk, uint64_t pointer, uint32_t parent) {
    const HeapCopy *copy = walk->copy;
    uint64_t offset = untag(pointer) - copy->base;
    if (offset >= copy->size) {
        walk_note_static(walk, untag(pointer));
        return;
    }
    if (G_LIKELY(is_simply_there(copy, offset))) {
        uint64_t *words = (void *)(copy->bytes + offset);
        if (is_marked(words[0])) {
            add_edge(walk, parent, words[0]);
            return;
        }
        HeapKind *kind = heap_kinds_of_code(walk->kinds, words[0], 0);
        if (G_LIKELY(kind && kind->is_plain &&
                     offset % BLOCK_BYTES + (uint64_t)kind->info.words * WORD <= BLOCK_BYTES)) {
            uint32_t node = count(walk, kind, words, kind->info.words, parent);
            if (kind->info.pointers > 0)
                push(walk, words + kind->info.first_pointer, kind->info.pointers, false, node);
            return;
        }
    }
    visit_special(walk, pointer, parent);
}

// The chunks of one stack all hang from the first, since the frame that links them is no node.
static void visit_frame(HeapWalk *walk, Pending frames) {
    StackFrame frame;
    if (!walk_read_frame(walk, frames.next, frames.count, &frame)) {
        walk_note_bad_pointer(walk);
        return;
    }
    walk->words_left += frames.count; // they are charged again, in parts
    if (frame.words < frames.count)
        push(walk, frames.next + frame.words, frames.count - (uint32_t)frame.words, true,
             frames.parent);
    take_srt(walk, frame.kind);
    uint32_t node = frame.words == 1 || frame.type == TYPE_UNDERFLOW_FRAME
                        ? frames.parent
                        : add_node(walk, frame.kind, frames.parent);
    push_bitmap(walk, frames.next + frame.payload, frame.words - frame.payload, &frame.bitmap,
                node);
    push_pointers(walk, frames.next + frame.first_pointer, frame.payload - frame.first_pointer,
                  node);
}

static inline bool goes_on(HeapWalk *walk, size_t steps) {
    if (G_UNLIKELY(steps % STEPS_BETWEEN_CHECKS == 0) && walk->is_cancelled && *walk->is_cancelled)
        walk->is_cut_short = true;
    return !walk->is_cut_short;
}

// A closure leaves the stack before its last field is followed, so a list does not deepen it.
static void search_depth_first(HeapWalk *walk) {
    for (size_t steps = 1; walk->pending_count > 0 && goes_on(walk, steps); steps++) {
        Pending *top = (Pending *)walk->pending.data + walk->pending_count - 1;
        if (G_UNLIKELY(top->are_frames)) {
            walk->pending_count--;
            visit_frame(walk, *top);
            continue;
        }
        uint64_t pointer = *top->next++;
        walk->fields_left = top->count;
        if (top->count > PREFETCHED_FIELDS)
            prefetch(walk, top->next[PREFETCHED_FIELDS - 1]);
        top->count = (top->count - 1U) & (2 * LONGEST_PENDING - 1);
        if (top->count == 0)
            walk->pending_count--;
        visit(walk, pointer, top->parent);
    }
}

void walk_follow(HeapWalk *walk, uint64_t pointer, uint32_t parent) {
    if (walk->is_cut_short)
        return;
    visit(walk, pointer, parent);
    walk->opened_thread = 0;
    if (walk->paths != PATHS_SHORTEST)
        search_depth_first(walk);
}

// All the frames of a stack are equally near to their thread.
static void visit_all_frames(HeapWalk *walk, Pending frames) {
    for (StackFrame frame; frames.count > 0 && !walk->is_cut_short;
         frames.next += frame.words, frames.count -= frame.words % LONGEST_PENDING) {
        if (!walk_read_frame(walk, frames.next, frames.count, &frame)) {
            walk_note_bad_pointer(walk);
            return;
        }
        visit_frame(walk,
                    (Pending){frames.next, frame.words % LONGEST_PENDING, true, frames.parent});
    }
}

bool walk_advance(HeapWalk *walk) {
    size_t end = walk->pending_count;
    if (end == 0 || walk->is_cut_short)
        return false;
    for (size_t i = 0; i < end && goes_on(walk, i); i++) {
        Pending pending = ((Pending *)walk->pending.data)[i];
        if (i + PREFETCHED_FIELDS < end)
            prefetch(walk, *((Pending *)walk->pending.data)[i + PREFETCHED_FIELDS].next);
        if (pending.are_frames)
            visit_all_frames(walk, pending);
        for (uint32_t field = 0; !pending.are_frames && field < pending.count; field++) {
            walk->fields_left = pending.count - field;
            visit(walk, pending.next[field], pending.parent);
        }
    }
    walk->pending_count -= end;
    memmove(walk->pending.data, (Pending *)walk->pending.data + end,
            walk->pending_count * sizeof(Pending));
    return true;
}
