#include "view/heap/heap_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "rts/closure_names.h"
#include "view/heap/heap_figures_view.h"
#include "view/heap/holders_view.h"
#include "view/terminal.h"

typedef struct {
    const HeapCensus *census;
    Holder *top;
} HolderList;

static void add_holder(void *context, const Retainer *const *path, size_t depth) {
    const HolderList *list = context;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(text_destroy);
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *field = retainer_field_name(path[i]);
        if (field)
            g_ptr_array_add(names, (void *)text_new(field));
        g_ptr_array_add(names,
                        (void *)text_ref(heap_census_frame(list->census, path[i]->label)->name));
    }
    holders_add(list->top, names, path[depth - 1]->own_bytes, path[depth - 1]->own_objects);
}

static void print_retainers(const HeapCensus *census, uint64_t limit) {
    g_autoptr(Holder) top = holders_create();
    retainers_visit(census->retainers, add_holder, &(HolderList){census, top});
    holders_print(top,
                  census->snapshot->paths == PATHS_SHORTEST ? " (by the shortest path from a root)"
                                                            : " (what each path alone keeps alive)",
                  limit);
}

static void print_rows(const HeapCensus *census, const HeapViewOptions *options) {
    static const char *const titles[] = {"name",    "closure type", "module",
                                         "package", "Haskell type", "source position"};
    g_autoptr(GArray) rows = heap_census_rows(census, options->key);
    uint64_t total = census->snapshot->live.totals.live;
    uint64_t rest = total;
    guint shown = (guint)MIN(rows->len, options->limit ? options->limit : KIND_LINES);
    print_heading("What it is (bytes and objects, by %s)", titles[options->key]);
    for (guint i = 0; i < shown; i++) {
        const CensusRow *row = &g_array_index(rows, CensusRow, i);
        const KindName *name = heap_labels_of_kind(census->labels, row->kind->index);
        bool is_code = options->key == CENSUS_BY_NAME && !type_is_constructor(row->kind->info.type);
        g_autofree char *note =
            g_strconcat(is_code && name->type ? ":: " : "", is_code ? or_empty(name->type) : "",
                        is_code && name->type && name->source ? "  " : "",
                        is_code ? or_empty(name->source) : "", NULL);
        holders_print_kind(row->name, row->bytes, total, row->objects, *note ? note : NULL);
        rest -= row->bytes;
    }
    holders_print_rest(rest, total, rows->len - shown);
    if (options->key >= CENSUS_BY_TYPE)
        print_line(STYLE_FAINT,
                   "This is known for modules built with -finfo-table-map (from GHC 9.2), and for "
                   "constructors with -fdistinct-constructor-tables too.");
}

void heap_print_text(const HeapCensus *census, const HeapViewOptions *options) {
    const HeapSnapshot *snapshot = census->snapshot;
    g_auto(MetricSet) figures = heap_census_figures(census, 0);
    g_auto(MetricSet) threads = heap_census_threads(census, 0);
    g_autofree char *pause = heap_figures_describe_pause(&figures);
    print_line(STYLE_HEADING, "%s (%u), %s: %s live in %s objects", or_empty(census->process->name),
               census->process->pid, or_empty(census->process->runtime),
               spell_bytes(snapshot->live.totals.live).text,
               spell_count(snapshot->live.totals.objects).text);
    print_line(STYLE_PLAIN, "%s", pause);
    heap_figures_print_warnings(&figures, &threads);
    if (census->retainers)
        print_retainers(census, options->limit);
    print_rows(census, options);
    putchar('\n');
    heap_figures_print_memory(&figures, &threads);
}

static json_t *json_of_rows(const HeapCensus *census, CensusKey key) {
    g_autoptr(GArray) rows = heap_census_rows(census, key);
    json_t *array = json_array();
    FOR_EACH_ELEMENT (const CensusRow, row, rows) {
        json_t *object = json_pack("{s:o, s:o, s:o}", "name", json_text(row->name), "bytes",
                                   json_count(row->bytes), "objects", json_count(row->objects));
        const KindName *name = heap_labels_of_kind(census->labels, row->kind->index);
        const Frame *frame = heap_census_frame(census, name->label);
        if (key == CENSUS_BY_NAME)
            json_add(object, "{s:s, s:o, s:o, s:o, s:o}", "closure",
                     closure_family_name(row->kind->info.type), "module", json_text(frame->module),
                     "package", json_text(frame->package), "type", json_text(name->type), "source",
                     json_text(name->source));
        json_array_append_new(array, object);
    }
    return array;
}

typedef struct {
    const HeapCensus *census;
    json_t *array;
} RetainerList;

static void add_retainer(void *context, const Retainer *const *path, size_t depth) {
    const RetainerList *list = context;
    const Retainer *last = path[depth - 1];
    json_t *names = json_array();
    json_t *fields = json_array();
    for (size_t i = 0; i < depth; i++) {
        json_array_append_new(names,
                              json_text(heap_census_frame(list->census, path[i]->label)->name));
        json_array_append_new(fields, path[i]->field ? json_count(path[i]->field) : json_null());
    }
    json_add(list->array, "{s:o, s:o, s:o, s:o, s:o, s:o}", "path", names, "fields", fields,
             "bytes", json_count(last->bytes), "objects", json_count(last->objects), "own_bytes",
             json_count(last->own_bytes), "own_objects", json_count(last->own_objects));
}

void heap_print_json(const HeapCensus *census) {
    static const char *const tables[CENSUS_KEY_COUNT] = {"census",     "by_closure", "by_module",
                                                         "by_package", "by_type",    "by_source",
                                                         "as_hT",      "as_hi"};
    const HeapSnapshot *snapshot = census->snapshot;
    g_auto(MetricSet) figures = heap_census_figures(census, 0);
    g_auto(MetricSet) threads = heap_census_threads(census, 0);
    json_t *object = json_pack(
        "{s:i, s:o, s:o, s:{s:o, s:o, s:o}}", "pid", (int)census->process->pid, "name",
        json_text(census->process->name), "runtime", json_text(census->process->runtime),
        "cpu_nanoseconds", "copy", json_count(snapshot->copy_time), "walk",
        json_count(snapshot->walk_time), "dominators", json_count(snapshot->dominator_time));
    json_object_update_new(object, heap_figures_json(&figures, &threads));
    for (CensusKey key = 0; key < CENSUS_KEY_COUNT; key++)
        json_object_set_new(object, tables[key], json_of_rows(census, key));
    RetainerList list = {census, json_array()};
    if (census->retainers)
        retainers_visit(census->retainers, add_retainer, &list);
    json_object_set_new(object, "retainers", list.array);
    json_write(object, stdout, true);
}
