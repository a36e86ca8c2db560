#include "view/heap/heap_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "rts/closure_names.h"
#include "view/heap/heap_figures_view.h"
#include "view/terminal.h"

#define RETAINER_LINES 10
#define CENSUS_LINES 8
#define FIGURE_COLUMNS 17
#define DEEPEST_INDENT 8
#define JOINED_PERCENT 85 // a child that has this much of its parent goes on the parent's line

typedef struct {
    const HeapCensus *census;
    uint64_t smallest; // the bytes of a retainer that is worth showing
    bool is_silent;
    size_t lines;
} TreePrinter;

static const Retainer *shown_child(const TreePrinter *printer, const Retainer *parent,
                                   guint index) {
    const Retainer *child = index < parent->children->len ? parent->children->pdata[index] : NULL;
    return child && child->bytes >= printer->smallest ? child : NULL;
}

// A path is broken only between its names, and goes on under its own start.
static void print_step(const TreePrinter *printer, const Retainer *step, bool is_first,
                       size_t indent, size_t *used) {
    size_t columns = MAX(terminal_columns(), indent + 40);
    g_autofree char *name = text_fitted(heap_census_frame(printer->census, step->label)->name,
                                        columns - indent - (step->field ? 32 : 18));
    g_autofree char *count = step->own_objects > 1
                                 ? g_strdup_printf(" x%s", spell_count(step->own_objects).text)
                                 : g_strdup("");
    g_autofree char *field = retainer_field_name(step);
    g_autofree char *before = g_strconcat(or_empty(field), field ? " > " : "", NULL);
    size_t width = strlen(before) + text_columns(name) + strlen(count);
    if (!is_first && *used + 3 + width > columns) {
        printf("\n%*s", (int)indent + 1, "");
        *used = indent + 1;
    }
    print_styled(STYLE_FAINT, "%s%s", is_first ? "" : " > ", before);
    print_styled(STYLE_PLAIN, "%s", name);
    print_styled(STYLE_FAINT, "%s", count);
    *used += width + (is_first ? 0 : 3);
}

static void print_branch(TreePrinter *printer, const Retainer *first, size_t depth) {
    size_t indent = FIGURE_COLUMNS + 2 * MIN(depth, DEEPEST_INDENT);
    size_t used = indent;
    printer->lines++;
    if (!printer->is_silent)
        printf("%9s %5.1f%% %*s", spell_bytes(first->bytes).text,
               percent_of(first->bytes, printer->census->retainers->bytes),
               (int)(indent - FIGURE_COLUMNS), "");
    const Retainer *last = NULL;
    for (const Retainer *step = first; step;) {
        if (!printer->is_silent)
            print_step(printer, step, !last, indent, &used);
        last = step;
        step = shown_child(printer, last, 1) ? NULL : shown_child(printer, last, 0);
        step = step && percent_of(step->bytes, first->bytes) >= JOINED_PERCENT ? step : NULL;
    }
    if (!printer->is_silent)
        putchar('\n');
    for (guint i = 0; shown_child(printer, last, i); i++)
        print_branch(printer, shown_child(printer, last, i), depth + 1);
}

static size_t print_tree(TreePrinter *printer) {
    printer->lines = 0;
    for (guint i = 0; shown_child(printer, printer->census->retainers, i); i++)
        print_branch(printer, shown_child(printer, printer->census->retainers, i), 0);
    return printer->lines;
}

// Shows as much as fits, by leaving out ever larger retainers.
static void print_retainers(const HeapCensus *census, uint64_t limit) {
    uint64_t total = census->retainers->bytes;
    TreePrinter printer = {census, limit ? 1 : total / 100 + 1, true};
    while (print_tree(&printer) > (limit ? limit : RETAINER_LINES))
        printer.smallest += printer.smallest / 8 + 1;
    print_heading("Who holds it (%s)", census->snapshot->paths == PATHS_SHORTEST
                                           ? "by the shortest path from a root"
                                           : "what each path alone keeps alive");
    printer.is_silent = false;
    print_tree(&printer);
}

static void print_rows(const HeapCensus *census, const HeapViewOptions *options) {
    static const char *const titles[] = {"name",    "closure type", "module",
                                         "package", "Haskell type", "source position"};
    g_autoptr(GArray) rows = heap_census_rows(census, options->key);
    uint64_t total = census->snapshot->live.totals.live;
    uint64_t rest = total;
    guint shown = (guint)MIN(rows->len, options->limit ? options->limit : CENSUS_LINES);
    print_heading("What it is (bytes and objects, by %s)", titles[options->key]);
    for (guint i = 0; i < shown; i++) {
        const CensusRow *row = &g_array_index(rows, CensusRow, i);
        const KindName *name = heap_labels_of_kind(census->labels, row->kind->index);
        bool is_code = options->key == CENSUS_BY_NAME && !type_is_constructor(row->kind->info.type);
        g_autofree char *note =
            g_strconcat(is_code && name->type ? ":: " : "", is_code ? or_empty(name->type) : "",
                        is_code && name->type && name->source ? "  " : "",
                        is_code ? or_empty(name->source) : "", NULL);
        int used = printf("%9s %5.1f%% %11s  ", spell_bytes(row->bytes).text,
                          percent_of(row->bytes, total), spell_count(row->objects).text);
        print_name((size_t)used, row->name, *note ? note : NULL);
        rest -= row->bytes;
    }
    if (shown < rows->len)
        print_styled(STYLE_FAINT, "%9s %5.1f%% %11s  %s more", spell_bytes(rest).text,
                     percent_of(rest, total), "", spell_count(rows->len - shown).text);
    if (shown < rows->len)
        putchar('\n');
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
