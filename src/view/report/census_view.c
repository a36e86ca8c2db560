#include "view/report/census_view.h"

#include "view/heap/holders_view.h"
#include "view/terminal.h"

typedef struct {
    Text name; // borrowed from the recording
    uint64_t bytes;
    uint64_t objects;
} Kind;

typedef struct {
    Holder *top;
    GHashTable *kinds;
    GPtrArray *path;
    uint64_t bytes;
    bool has_paths; // which a program's own profile lacks
} Census;

// A hidden frame's bytes go to its holder, but its objects are not the holder's.
static void add_path(void *context, const Sample *sample, const ShownStack *stack,
                     size_t root_count) {
    Census *census = context;
    g_ptr_array_set_size(census->path, 0);
    for (size_t i = 0; i < stack->depth; i++)
        g_ptr_array_add(census->path, (void *)stack->frames[i].frame->name);
    Text name = stack->frames[stack->depth - 1].frame->name;
    bool is_own =
        sample->depth > 0 && location_innermost(sample->stack[sample->depth - 1])->name == name;
    holders_add(census->top, census->path, sample->weight, is_own ? sample->count : 0);
    Kind *kind = table_slot(census->kinds, name, sizeof *kind);
    *kind =
        (Kind){name, kind->bytes + sample->weight, kind->objects + (is_own ? sample->count : 0)};
    census->bytes += sample->weight;
    census->has_paths |= sample->depth > 1;
}

static int compare_kinds(const void *left, const void *right) {
    const Kind *a = *(Kind *const *)left;
    const Kind *b = *(Kind *const *)right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : g_strcmp0(a->name, b->name);
}

void census_print(const Source *source, uint64_t limit) {
    g_autoptr(Holder) top = holders_create();
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    Census census = {top, kinds, path};
    source_replay(source, (StackConsumer){&census, add_path});
    if (census.has_paths)
        holders_print(top, "", limit);
    g_autoptr(GPtrArray) rows = table_sorted_values(kinds, compare_kinds);
    guint shown = (guint)MIN(rows->len, limit ? limit : KIND_LINES);
    uint64_t rest = census.bytes;
    print_heading("What it is (bytes and objects, by name)");
    for (guint i = 0; i < shown; i++) {
        const Kind *kind = rows->pdata[i];
        holders_print_kind(or_empty(kind->name), kind->bytes, census.bytes, kind->objects, NULL);
        rest -= kind->bytes;
    }
    holders_print_rest(rest, census.bytes, rows->len - shown);
}
