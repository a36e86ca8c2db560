#include "analysis/compare/changes.h"

typedef struct {
    CallTree *tree;
    const Runs *other;
    GHashTable *stand_ins; // Location by CodeFile; NULL where the other side has the same file
    ShownStack stack;
} Side;

static bool has_file(const Runs *runs, const CodeFile *wanted) {
    for (size_t i = 0; i < runs->count; i++) {
        FOR_EACH_VALUE (const CodeFile *, file, runs->sources[i].recording->files) {
            if (file->build_id == wanted->build_id)
                return true;
        }
    }
    return false;
}

// Code with no name is shown by its offset, and offsets mean nothing from one build to the next. So
// all such code of a file that was rebuilt counts as one function.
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

CallTree *comparison_tree(const Comparison *comparison, int which, bool is_charged) {
    g_autoptr(GHashTable) stand_ins =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    Side side = {call_tree_create_bounded(MERGE_BY_FUNCTION), &comparison->sides[!which],
                 stand_ins};
    for (size_t i = 0; i < comparison->sides[which].count; i++) {
        const Source *source = &comparison->sides[which].sources[i];
        (is_charged ? source_replay_charged : source_replay)(source, (StackConsumer){&side, add});
        source_add_lost(source, side.tree);
    }
    shown_stack_clear(&side.stack);
    call_tree_finish(side.tree, BY_NAME);
    return side.tree;
}

static int compare_growth(const void *left, const void *right) {
    const Change *a = left;
    const Change *b = right;
    int order = COMPARE(b->self[AFTER] - b->self[BEFORE], a->self[AFTER] - a->self[BEFORE]);
    return order ? order : strcmp(a->name, b->name);
}

static void change_clear(void *change) {
    text_unref(((Change *)change)->name);
}

GArray *comparison_changes(const Comparison *comparison, TotalsKey key, bool is_charged,
                           const double scales[SIDE_COUNT]) {
    GArray *changes = ARRAY_OF(Change, change_clear);
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDE_COUNT; side++) {
        g_autoptr(CallTree) tree = comparison_tree(comparison, side, is_charged);
        g_autoptr(GArray) rows = totals_by(tree, key);
        FOR_EACH_ELEMENT (const TotalsRow, row, rows) {
            g_auto(Text) name = text_new(row->name);
            uint32_t position;
            if (table_number(positions, name, &position))
                g_array_append_vals(changes, &(Change){text_ref(name)}, 1);
            Change *change = &g_array_index(changes, Change, position);
            change->self[side] += (double)row->self * scales[side];
            change->total[side] += (double)row->total * scales[side];
        }
    }
    g_array_sort(changes, compare_growth);
    return changes;
}
