#include "analysis/runtime/exceptions.h"

#include "profile/probe_frames.h"
#include "profile/tally.h"

static void row_destroy(void *pointer) {
    ExceptionRow *row = pointer;
    text_unref(row->type);
    g_hash_table_unref(row->places);
    g_free(row);
}

// `error`, `head` and `throwIO` are on top of most stacks, and say little.
static bool is_programs_own(const Frame *frame) {
    static const char *const prefixes[] = {"GHC.", "Control.Exception", "Foreign.", "System.",
                                           "Text.Read"};
    const char *module = or_empty(frame->module);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(module, prefixes[i]))
            return false;
    }
    return frame->kind == FRAME_HASKELL;
}

static bool has_frame(const Sample *sample, const char *name) {
    for (size_t i = 0; i < sample->depth; i++) {
        const Frame *frame = &sample->stack[i]->frames[0];
        if (frame->kind == FRAME_PSEUDO && g_strcmp0(frame->name, name) == 0)
            return true;
    }
    return false;
}

static void add_place(ExceptionRow *row, Text place, uint64_t weight) {
    uint64_t count = tally_add(row->places, place, weight);
    if (count > row->from_there) {
        row->from_there = count;
        row->commonest_place = place;
    }
}

static void add(void *rows, const Sample *sample, const ShownStack *stack, size_t root_count) {
    const char *leaf =
        sample->depth > 0 ? or_empty(sample->stack[sample->depth - 1]->frames[0].name) : "";
    if (!g_str_has_prefix(leaf, FRAME_THROWS_PREFIX) || !g_str_has_suffix(leaf, "]"))
        return;
    leaf += strlen(FRAME_THROWS_PREFIX);
    g_auto(Text) type = text_from_bytes(leaf, strlen(leaf) - 1);
    ExceptionRow *row = table_slot(rows, type, sizeof *row);
    if (!row->places)
        *row = (ExceptionRow){text_ref(type), .places = tally_create()};
    row->thrown += sample->weight;
    row->uncaught += has_frame(sample, FRAME_UNCAUGHT) ? sample->weight : 0;
    row->asynchronous += has_frame(sample, FRAME_THROWN_TO) ? sample->weight : 0;
    for (size_t i = stack->depth; i-- > root_count;) {
        if (is_programs_own(stack->frames[i].frame)) {
            add_place(row, stack->frames[i].frame->name, sample->weight);
            break;
        }
    }
}

static int compare_rows(const void *left, const void *right) {
    const ExceptionRow *a = *(ExceptionRow *const *)left;
    const ExceptionRow *b = *(ExceptionRow *const *)right;
    if ((a->uncaught > 0) != (b->uncaught > 0))
        return COMPARE(b->uncaught, a->uncaught);
    return a->thrown != b->thrown ? COMPARE(b->thrown, a->thrown) : g_strcmp0(a->type, b->type);
}

bool exceptions_source(const Source *source, Source *view) {
    const ProfileInfo *info = &source->recording->info;
    uint32_t event = info->event_count > 0 && event_is(source_event(source), EVENT_EXCEPTIONS)
                         ? source->event
                         : 0;
    while (event < info->event_count && !event_is(&info->events[event], EVENT_EXCEPTIONS))
        event++;
    if (event == info->event_count)
        return false;
    *view = source_with_event(source, event);
    return true;
}

GPtrArray *exceptions_by_type(const Source *source) {
    Source view;
    if (!exceptions_source(source, &view))
        return NULL;
    g_autoptr(GHashTable) by_type = g_hash_table_new(NULL, NULL);
    source_replay(&view, (StackConsumer){by_type, add});
    GPtrArray *rows = table_sorted_values(by_type, compare_rows);
    g_ptr_array_set_free_func(rows, row_destroy);
    return rows;
}
