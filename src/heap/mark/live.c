// The roots, in the order that they are followed:
//
// 1. Stable pointers, kept CAFs, and the threads that can run.
// 2. What running threads may have in their registers.
// 3. The values and finalizers of weak pointers whose keys have been reached.
// 4. Deadlocked threads, which are blocked on something that nothing else holds. They keep their
//    memory until a major collection finds them and wakes them with an exception.
//
// A blocked thread or a CAF becomes a root of its own once anything reaches it. A later step is
// given only what the earlier ones have left.
#include "heap/mark/live.h"

#include "base/page_cache.h"
#include "heap/copy/block_map.h"
#include "heap/mark/finalizers.h"
#include "heap/mark/thread_roots.h"

#define MAX_STATIC_FIELDS 65536
#define MAX_WEAK_ROUNDS 64
#define WORK_PER_WORD 4

static void follow_caf(HeapWalk *walk, uint64_t address) {
    ClosureReader reader = {walk->layout, &walk->memory};
    uint64_t value = closure_field(&reader, address, INDIRECTEE);
    uint64_t code = closure_field(&reader, address, CAF_CODE);
    if (value - walk->copy->base >= walk->copy->size)
        walk_note_static(walk, untag(value));
    else
        walk_follow(walk, value,
                    walk_add_node(walk, heap_kinds_get(walk->kinds, KIND_CAF, code, address), 0));
}

// Static closures take no room in the heap, but lead to CAFs, whose values do. An SRT is such a
// closure, listing the ones that some code refers to.
static void follow_static(HeapWalk *walk, uint64_t address) {
    const HeapKind *kind = walk_peek(walk, address).kind;
    if (!kind || type_is_frame(kind->info.type)) {
        walk_note_bad_pointer(walk);
        return;
    }
    const ClosureInfo *info = &kind->info;
    if (info->type == TYPE_IND_STATIC)
        follow_caf(walk, address);
    if (info->srt)
        walk_note_static(walk, info->srt);
    if (info->type == TYPE_CONSTR_NOCAF || info->type > TYPE_FUN_STATIC)
        return;
    walk->is_cut_short |= info->pointers > MAX_STATIC_FIELDS;
    for (uint64_t i = 0; i < info->pointers && !walk->is_cut_short; i++) {
        uint64_t field =
            memory_field(&walk->memory, address + (info->first_pointer + i) * WORD, WORD);
        if (field - walk->copy->base < walk->copy->size)
            walk_note_bad_pointer(walk);
        else
            walk_note_static(walk, untag(field));
        walk->is_cut_short |= --walk->words_left < 0;
    }
}

// Follows the roots that have been met on the way, until there are no more.
static void finish_step(HeapWalk *walk) {
    while (!walk->is_cut_short) {
        GArray *statics = walk->statics_met;
        if (walk->threads_met->len > 0) {
            thread_root_follow(
                walk, g_ptr_array_steal_index(walk->threads_met, walk->threads_met->len - 1),
                false);
        } else if (statics->len > 0) {
            uint64_t address = g_array_index(statics, uint64_t, statics->len - 1);
            g_array_set_size(statics, statics->len - 1);
            follow_static(walk, address);
        } else if (!walk_advance(walk)) {
            break;
        }
    }
    walk->first_new = MAX(walk->graph->node_count, 1);
}

static bool is_blocked_in_heap(ThreadState state) {
    return state == THREAD_MVAR || state == THREAD_STM || state == THREAD_BLACK_HOLE ||
           state == THREAD_THROW_TO;
}

static uint32_t add_plain_root(HeapWalk *walk, KindRole role) {
    return walk_add_node(walk, heap_kinds_get(walk->kinds, role, 0, 0), 0);
}

// A free entry of the table is null, or a link within it.
static void follow_stable_pointers(HeapWalk *walk) {
    const HeapCopy *copy = walk->copy;
    uint32_t root = add_plain_root(walk, KIND_STABLE_POINTERS);
    Extent table = copy->variables.stable_entries;
    for (guint i = 0; i < copy->stable_pointers->len; i++) {
        uint64_t entry = g_array_index(copy->stable_pointers, uint64_t, i);
        if (entry && (entry < table.start || entry >= table.end))
            walk_follow(walk, entry, root);
    }
}

static void note_kept_cafs(HeapWalk *walk) {
    ClosureReader reader = {walk->layout, &walk->memory};
    for (int i = 0; i < MAX_CAF_LISTS; i++) {
        for (uint64_t caf = gc_roots_linked_caf(walk->copy->kept_cafs[i]);
             caf && --walk->words_left > 0;
             caf = gc_roots_linked_caf(closure_field(&reader, caf, CAF_LINK)))
            walk_note_static(walk, caf);
    }
}

static void follow_strong_roots(HeapWalk *walk, const GArray *threads) {
    for (guint i = 0; i < threads->len; i++) {
        ThreadRoot *root = &g_array_index(threads, ThreadRoot, i);
        if (is_blocked_in_heap(root->thread.state) && !root->running)
            g_hash_table_insert(walk->waiting_threads, as_key(root->thread.tso), root);
        else
            g_ptr_array_add(walk->threads_met, root);
    }
    follow_stable_pointers(walk);
    note_kept_cafs(walk);
    finish_step(walk);

    walk->is_guessing = true;
    uint64_t certain = walk->totals->live;
    for (guint i = 0; i < threads->len; i++) {
        if (g_array_index(threads, ThreadRoot, i).running)
            thread_root_follow_guesses(walk, &g_array_index(threads, ThreadRoot, i));
    }
    finish_step(walk);
    walk->is_guessing = false;
    walk->totals->in_registers = walk->totals->live - certain;
}

// One that has been finalized early stays on its list, as a constructor. Lists may overlap only if
// there is a set of those `seen`.
static void add_weak_list(HeapWalk *walk, uint64_t next, GHashTable *seen, GArray *weaks) {
    while (next && !walk->is_cut_short && (!seen || g_hash_table_add(seen, as_key(next)))) {
        Closure weak = walk_peek(walk, next);
        if (!weak.kind || !weak.words || weak.available < WEAK_WORDS + walk->extra) {
            walk_note_bad_pointer(walk);
            break;
        }
        if (weak.kind->info.type == TYPE_WEAK)
            g_array_append_val(weaks, weak);
        next = weak.words[closure_position(walk->layout, WEAK_LINK)];
        walk->words_left -= (int64_t)WEAK_WORDS * WORK_PER_WORD / 2;
        walk->is_cut_short |= walk->words_left < 0;
    }
}

static bool is_weak_pointer(HeapWalk *walk, uint64_t address) {
    Closure weak = walk_peek(walk, address);
    return weak.kind && weak.address == address &&
           (weak.kind->info.type == TYPE_WEAK || g_strcmp0(weak.kind->name, "DEAD_WEAK") == 0);
}

// Of Closure.
static GArray *list_weak_pointers(HeapWalk *walk) {
    GArray *weaks = g_array_new(false, false, sizeof(Closure));
    const GArray *loose = walk->copy->loose_words;
    g_autoptr(GHashTable) seen = loose ? g_hash_table_new(NULL, NULL) : NULL;
    g_autoptr(GArray) lists = gc_roots_weak_lists(walk->copy->runtime, &walk->memory);
    FOR_EACH_ELEMENT (const uint64_t, first, lists)
        add_weak_list(walk, *first, seen, weaks);
    walk->is_guessing = true;
    for (guint i = 0; loose && i < loose->len; i++) {
        uint64_t word = g_array_index(loose, uint64_t, i);
        if (is_weak_pointer(walk, word))
            add_weak_list(walk, word, seen, weaks);
    }
    walk->is_guessing = false;
    return weaks;
}

static bool is_alive(HeapWalk *walk, uint64_t pointer) {
    Closure key = walk_peek(walk, pointer);
    return key.is_reached || (key.kind && !key.words);
}

// Removes those whose keys are alive. A value may hold another's key, so this goes round until
// nothing changes; a longer chain than that is taken to be alive.
static void follow_weak_pointers(HeapWalk *walk, GArray *weaks) {
    bool has_changed = true;
    for (int round = 1; has_changed && weaks->len > 0; round++) {
        uint32_t root = add_plain_root(walk, KIND_WEAK_POINTERS);
        guint before = weaks->len;
        for (guint i = weaks->len; i-- > 0;) {
            Closure weak = g_array_index(weaks, Closure, i);
            const uint64_t *fields = weak.words + walk->extra;
            walk_follow(walk, weak.address, root);
            if (round < MAX_WEAK_ROUNDS && !is_alive(walk, fields[WEAK_KEY / WORD]))
                continue;
            walk_follow(walk, fields[WEAK_VALUE / WORD], root);
            walk_follow(walk, fields[WEAK_FINALIZER / WORD], root);
            g_array_remove_index_fast(weaks, i);
        }
        finish_step(walk);
        has_changed = weaks->len < before;
    }
}

static void follow_deadlocked_threads(HeapWalk *walk, const GArray *threads) {
    g_autoptr(GHashTable) deadlocked = walk->waiting_threads;
    walk->waiting_threads = g_hash_table_new(NULL, NULL);
    uint64_t before = walk->totals->live;
    for (guint i = 0; i < threads->len; i++) {
        const ThreadRoot *root = &g_array_index(threads, ThreadRoot, i);
        if (g_hash_table_contains(deadlocked, as_key(root->thread.tso)))
            thread_root_follow(walk, root, true);
    }
    finish_step(walk);
    walk->totals->deadlocked = walk->totals->live - before;
}

static void follow_all(HeapWalk *walk) {
    g_autoptr(GArray) threads = thread_roots_find(walk);
    follow_strong_roots(walk, threads);
    g_autoptr(GArray) weaks = list_weak_pointers(walk);
    uint64_t finalizers = finalizers_count(walk, weaks);
    follow_weak_pointers(walk, weaks);
    follow_deadlocked_threads(walk, threads);
    if (walk->totals->deadlocked_threads > 0)
        follow_weak_pointers(walk, weaks);
    walk->totals->pending_finalizers = finalizers_count(walk, weaks);
    walk->totals->pending_finalizer_bytes = finalizers_malloc_bytes(walk, weaks);
    walk->totals->live_finalizers = finalizers - MIN(finalizers, walk->totals->pending_finalizers);
    byte_arrays_finish(walk);
    FOR_EACH (const HeapKind *, kind, walk->kinds->all) {
        walk->totals->objects += kind->objects;
        walk->totals->stacks += kind->info.type == TYPE_STACK ? kind->words * WORD : 0;
    }
}

static int64_t count_words(const HeapCopy *copy) {
    uint64_t bytes = block_map_totals(copy).copied_bytes;
    for (guint i = 0; i < copy->statics->len; i++) {
        const CopiedRange *range = &g_array_index(copy->statics, CopiedRange, i);
        bytes += range->end - range->start;
    }
    return (int64_t)(bytes / WORD);
}

static void start_graph(HeapGraph *graph, uint64_t *allowance) {
    if (!big_array_reserve(&graph->nodes, sizeof(HeapNode), allowance))
        return;
    graph->node_count = 1;
    graph->roots = g_array_new(false, false, sizeof(uint32_t));
}

void live_heap_find(HeapCopy *copy, PathKind paths, uint64_t *allowance,
                    const atomic_bool *is_cancelled, LiveHeap *out) {
    const RtsLayout *layout = &copy->runtime->file.layout;
    g_autoptr(PageCache) code = page_cache_create(copy->target->source->memory);
    *out =
        (LiveHeap){heap_kinds_create(layout, copy->target->source->map, page_cache_memory(code))};
    if (paths != PATHS_NONE)
        start_graph(&out->graph, allowance);
    for (size_t i = 0; i < block_map_count(copy); i++)
        copy->blocks[i] &= (uint8_t)~BLOCK_WANTED;
    Memory memory = heap_copy_memory(copy);
    g_autofree HeapWalk *walk = g_new(HeapWalk, 1);
    *walk = (HeapWalk){copy,
                       layout,
                       closure_extra_words(layout),
                       gc_marks_in_place(copy->runtime, &memory),
                       memory,
                       out->kinds,
                       &out->graph,
                       &out->totals,
                       paths,
                       allowance,
                       is_cancelled,
                       .words_left = WORK_PER_WORD * count_words(copy),
                       .first_new = 1,
                       .statics_met = g_array_new(false, false, WORD),
                       .statics_seen = g_hash_table_new(NULL, NULL),
                       .waiting_threads = g_hash_table_new(NULL, NULL),
                       .threads_met = g_ptr_array_new(),
                       .unfinished_threads = g_hash_table_new(NULL, NULL),
                       .slice_use = g_hash_table_new(NULL, NULL)};
    follow_all(walk);
    out->is_cut_short = walk->is_cut_short;
    big_array_clear(&walk->pending, allowance);
    g_array_unref(walk->statics_met);
    g_hash_table_unref(walk->statics_seen);
    g_hash_table_unref(walk->waiting_threads);
    g_ptr_array_unref(walk->threads_met);
    g_hash_table_unref(walk->unfinished_threads);
    g_hash_table_unref(walk->slice_use);
}

// A constructor of the program's own says more than one of a list or a map.
void live_heap_find_dominators(LiveHeap *live, uint64_t *allowance) {
    g_autofree uint8_t *interest = g_malloc0(live->kinds->all->len + 1);
    FOR_EACH (const HeapKind *, kind, live->kinds->all)
        interest[kind->index] =
            kind_is_constructor(kind) ? (kind->is_container ? 1 : MOST_INTEREST) : 0;
    if (!heap_graph_find_dominators(&live->graph, interest, allowance))
        heap_graph_clear(&live->graph, allowance);
}

void live_heap_clear(LiveHeap *live, uint64_t *allowance) {
    heap_kinds_destroy(live->kinds);
    heap_graph_clear(&live->graph, allowance);
    *live = (LiveHeap){0};
}
