#include "analysis/comparison.h"

#include "export/flame_graph.h"

typedef struct {
    CallTree *tree;
    const Recording *other;
    GHashTable *stand_ins; // Location by CodeFile; NULL where the other side has the same file
    ShownStack stack;
} Side;

static bool has_file(const Recording *recording, const CodeFile *wanted) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, recording->files);
    for (const CodeFile *file; g_hash_table_iter_next(&iterator, NULL, (void **)&file);) {
        if (file->build_id == wanted->build_id)
            return true;
    }
    return false;
}

// Offsets mean nothing from one build to the next, so such code becomes one function per file.
static const Frame *comparable_frame(Side *side, const ShownFrame *shown) {
    const CodeFile *file = shown->location ? shown->location->file : NULL;
    if (shown->frame->quality != NAME_UNKNOWN || !file)
        return shown->frame;
    Location *stand_in;
    if (!g_hash_table_lookup_extended(side->stand_ins, file, NULL, (void **)&stand_in)) {
        g_autofree char *name = g_strdup_printf("%s (unnamed code)", or_empty(file->name));
        stand_in = has_file(side->other, file) ? NULL : location_create_pseudo(0, name);
        g_hash_table_insert(side->stand_ins, (void *)file, stand_in);
    }
    return stand_in ? &stand_in->frames[0] : shown->frame;
}

static void add(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    Side *side = context;
    side->stack.depth = 0;
    const Frame *last = NULL;
    for (size_t i = 0; i < stack->depth; i++) {
        const Frame *frame = comparable_frame(side, &stack->frames[i]);
        if (frame != last || frame == stack->frames[i].frame)
            shown_stack_push(&side->stack, frame, NULL);
        last = frame;
    }
    call_tree_add(side->tree, side->stack.frames, side->stack.depth, sample->weight);
}

static CallTree *tree_of(const Source *source, const Source *other) {
    g_autoptr(GHashTable) stand_ins =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    Side side = {call_tree_create(MERGE_BY_FUNCTION), other->recording, stand_ins};
    source_replay(source, (StackConsumer){&side, add});
    shown_stack_clear(&side.stack);
    call_tree_finish(side.tree, BY_NAME);
    return side.tree;
}

bool comparison_prepare(Comparison *comparison, const Source *sources, GError **error) {
    const EventInfo *before = source_event(&sources[BEFORE]);
    const EventInfo *after = source_event(&sources[AFTER]);
    if (before->name != after->name || before->unit != after->unit)
        return fail(error,
                    "one recording is of '%s' and the other of '%s'; record both with one -e",
                    or_empty(before->name), or_empty(after->name));
    *comparison = (Comparison){sources, .unit = after->unit};
    for (int side = 0; side < SIDE_COUNT; side++) {
        comparison->trees[side] = tree_of(&sources[side], &sources[!side]);
        comparison->weights[side] = call_tree_node(comparison->trees[side], ROOT_NODE)->total;
    }
    return true;
}

void comparison_clear(Comparison *comparison) {
    for (int side = 0; side < SIDE_COUNT; side++)
        g_clear_pointer(&comparison->trees[side], call_tree_destroy);
}

static int compare_growth(const void *left, const void *right) {
    const Change *a = left;
    const Change *b = right;
    int order = COMPARE((int64_t)(b->self[AFTER] - b->self[BEFORE]),
                        (int64_t)(a->self[AFTER] - a->self[BEFORE]));
    return order ? order : strcmp(a->name, b->name);
}

GArray *comparison_changes(const Comparison *comparison, TotalsKey key) {
    GArray *changes = g_array_new(false, true, sizeof(Change));
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autoptr(GArray) rows = totals_by(comparison->trees[side], key);
        for (guint i = 0; i < rows->len; i++) {
            const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
            if (!g_hash_table_contains(positions, row->name)) {
                g_hash_table_insert(positions, (char *)row->name, as_key(changes->len));
                g_array_append_vals(changes, &(Change){row->name}, 1);
            }
            Change *change = &g_array_index(
                changes, Change, GPOINTER_TO_SIZE(g_hash_table_lookup(positions, row->name)));
            change->self[side] += row->self;
            change->total[side] += row->total;
        }
    }
    g_array_sort(changes, compare_growth);
    return changes;
}

void comparison_write_flame_graph(const Comparison *comparison, FILE *out) {
    const CallTree *earlier = comparison->trees[BEFORE];
    CallTree *later = comparison->trees[AFTER];
    g_autofree uint32_t *counterparts = g_new0(uint32_t, earlier->nodes->len);
    g_autofree uint64_t *before = g_new0(uint64_t, earlier->nodes->len + later->nodes->len);
    for (uint32_t i = 1; i < earlier->nodes->len; i++) {
        const CallNode *node = call_tree_node(earlier, i);
        counterparts[i] = call_tree_child(later, counterparts[node->parent],
                                          call_tree_intern(later, call_tree_frame(earlier, i)));
        before[counterparts[i]] = node->total;
    }
    g_autofree char *title =
        g_strdup_printf("Red grew and blue shrank, from %s to %s",
                        event_reader_name(comparison->sources[BEFORE].recording->events),
                        event_reader_name(comparison->sources[AFTER].recording->events));
    flame_graph_write(later, before, title, comparison->unit, out);
}
