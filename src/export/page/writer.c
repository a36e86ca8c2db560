#include "export/page/writer.h"

#include "analysis/query/program_sources.h"
#include "base/clock.h"
#include "profile/abridge.h"
#include "profile/totals.h"

#define DATA_PLACEHOLDER "/* profile */"
#define MOST_EXACT_ROWS 5000
#define MOST_LOSSES 1000
#define MOST_SOURCE_LINES 20000
#define SOURCE_LINE_COLUMNS 160

// The build joins the files into one.
__asm__(".section .rodata\n"
        ".globl page_template\n"
        "page_template: .incbin \"page.html\"\n"
        ".byte 0\n"
        ".previous");

extern const char page_template[] __attribute__((visibility("hidden")));

struct PageWriter {
    FILE *out;
    size_t event_count;
    // These two have no nodes. They only number what the trees of all events refer to.
    CallTree *functions;
    CallTree *sites;
};

// "<" occurs only within strings, where as an escape it cannot end the script element.
static int write_escaped(const char *text, size_t size, void *out) {
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(text[i], out);
    }
    return 0;
}

// Without the braces, so that more can follow. Takes over `object`.
static void write_members(json_t *object, FILE *out) {
    json_dump_callback(object, write_escaped, out, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_EMBED);
    json_decref(object);
}

PageWriter *page_writer_begin(FILE *out) {
    PageWriter *writer = g_new(PageWriter, 1);
    *writer =
        (PageWriter){out, 0, call_tree_create(MERGE_BY_FUNCTION), call_tree_create(MERGE_BY_LINE)};
    fwrite(page_template, 1, (size_t)(strstr(page_template, DATA_PLACEHOLDER) - page_template),
           out);
    fputs("{\"events\":[", out);
    return writer;
}

static void write_tree(PageWriter *writer, const CallTree *tree) {
    g_autofree uint32_t *sites = g_new(uint32_t, tree->functions->len + 1);
    for (uint32_t i = 0; i < tree->functions->len; i++)
        sites[i] = call_tree_intern(writer->sites, call_tree_function(tree, i));
    fputs("[0,0", writer->out);
    for (uint32_t i = 1; i < tree->nodes->len; i++)
        fprintf(writer->out, ",%u,%u", call_tree_node(tree, i)->parent,
                sites[call_tree_node(tree, i)->function]);
    fputc(']', writer->out);
}

static void write_rows(const GArray *rows, FILE *out) {
    uint64_t previous = 0;
    for (guint i = 0; i < rows->len; i++) {
        const PageRow *row = &g_array_index(rows, PageRow, i);
        fprintf(out, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%u,%u,%u,%u,%u,%u", i ? "," : "",
                row->time / MICROSECOND - previous, row->weight, row->count,
                row->nodes[CHARGED_TREE], row->nodes[FULL_TREE], row->thread, row->spans,
                row->activity, row->lane);
        previous = row->time / MICROSECOND;
    }
}

static json_t *table_row(PageWriter *writer, TotalsKey key, const TotalsRow *row) {
    return json_pack("[o o o o]",
                     key == BY_FUNCTION
                         ? json_count(call_tree_intern(writer->functions, row->frame))
                         : json_text(row->name),
                     json_count(row->self), json_count(row->total), json_count(row->inferred));
}

// Each begins by emptying the row of the gaps, whose weight the other rows already have.
static json_t *exact_tables(PageWriter *writer, const CallTree *tree) {
    json_t *tables = json_object();
    g_autoptr(Location) gap = location_create_pseudo(0, LEFT_OUT_FRAME);
    for (TotalsKey key = BY_FUNCTION; key <= BY_OWNER; key++) {
        json_t *table =
            json_pack("[o]", table_row(writer, key, &(TotalsRow){LEFT_OUT_FRAME, gap->frames}));
        g_autoptr(GArray) rows = totals_by(tree, key);
        totals_sort_by_total(rows);
        for (guint i = 0; i < MIN(rows->len, MOST_EXACT_ROWS); i++)
            json_array_append_new(table,
                                  table_row(writer, key, &g_array_index(rows, TotalsRow, i)));
        json_object_set_new(tables, totals_key_name(key), table);
    }
    return tables;
}

// When samples were lost, and how many each time.
static json_t *losses_json(const Source *source) {
    json_t *list = json_array();
    const GArray *history = source->recording->loss_history;
    uint64_t earlier = 0, pending = 0;
    for (guint i = 0; i < history->len; i++) {
        const LossesSoFar *losses = &g_array_index(history, LossesSoFar, i);
        uint64_t lost = losses->lost.by_event[source->event];
        if (lost > earlier && selector_holds_time(source->selector, losses->time))
            pending += lost - earlier;
        earlier = lost;
        if (pending > 0 && (history->len - 1 - i) % (history->len / MOST_LOSSES + 1) == 0) {
            json_add(list, "[o o]", json_count(losses->time / MICROSECOND), json_count(pending));
            pending = 0;
        }
    }
    return list;
}

// The node of that name in each tree, or the root if there is no weight to stand for.
static json_t *add_stand_in(PageSamples *samples, const char *name, uint64_t weight) {
    g_autoptr(Location) row = location_create_pseudo(0, name);
    json_t *nodes = json_array();
    for (int i = 0; i < PAGE_TREE_COUNT; i++)
        json_array_append_new(
            nodes,
            json_count(weight ? call_tree_add(samples->trees[i], &(ShownFrame){row->frames}, 1, 0)
                              : ROOT_NODE));
    return nodes;
}

static json_t *event_json(const EventInfo *event, json_t *extras) {
    const EventTraits *traits = event_traits(event);
    g_autofree char *noun = event_noun(event, 0);
    json_add(extras, "{sb so ss so sb sb sb}", "seesWaiting", traits->total == TOTAL_THREADS,
             "name", json_text(or_empty(event->name)), "unit", weight_unit_name(event->unit),
             "noun", json_text(noun), "isSnapshot", traits->is_snapshot, "lacksActivities",
             traits->lacks_activities, "hasRetainers", traits->has_retainers);
    return extras;
}

void page_writer_add_event(PageWriter *writer, const EventInfo *event, PageSamples *samples,
                           const Source *source, json_t *extras) {
    uint64_t lost = source ? source_lost(source) : 0;
    uint64_t lost_weight = source ? source_lost_weight(source) : 0;
    uint64_t missing_weight = source ? source_missing_weight(source) : 0;
    json_t *lost_nodes = add_stand_in(samples, LOST_FRAME, lost_weight);
    json_t *missing_nodes = add_stand_in(samples, FRAME_NOT_SAMPLED, missing_weight);
    fputs(writer->event_count++ ? ",{\"trees\":[" : "{\"trees\":[", writer->out);
    for (int i = 0; i < PAGE_TREE_COUNT; i++) {
        fputs(i ? "," : "", writer->out);
        write_tree(writer, samples->trees[i]);
    }
    fputs("],\"samples\":[", writer->out);
    write_rows(samples->rows, writer->out);
    fputs("],", writer->out);
    write_members(event_json(event, extras), writer->out);
    fputc(',', writer->out);
    json_t *threads = json_array();
    FOR_EACH_ELEMENT (const PageThread, thread, samples->threads.entries)
        json_array_append_new(threads, json_text(or_empty(thread->name)));
    write_members(json_pack("{so so so so so so so so so*}", "missingWeight",
                            json_count(missing_weight), "missingNodes", missing_nodes, "losses",
                            source ? losses_json(source) : json_array(), "lost", json_count(lost),
                            "lostWeight", json_count(lost_weight), "lostNodes", lost_nodes,
                            "notices", json_texts(samples->notices), "threads", threads, "tables",
                            samples->whole ? exact_tables(writer, samples->whole) : NULL),
                  writer->out);
    fputc('}', writer->out);
}

typedef struct {
    json_t *names;
    GHashTable *numbers; // by name
    GPtrArray *texts;    // the lines of each; NULL if it was not found
    GPtrArray *directories;
    size_t quoted_lines;
} SourceFiles;

// Only the lines that have samples go into the page, since pages get passed on.
static void add_source(json_t *site, const Frame *frame, SourceFiles *files) {
    uint32_t number;
    if (table_number(files->numbers, frame->source, &number)) {
        json_array_append_new(files->names, json_text(frame->source));
        g_ptr_array_add(files->texts, source_file_read(frame->source, files->directories));
    }
    json_array_append_new(site, json_count(number));
    json_array_append_new(site, json_count(frame->line));
    char **lines = files->texts->pdata[number];
    if (lines && files->quoted_lines++ < MOST_SOURCE_LINES && frame->line <= g_strv_length(lines)) {
        g_autofree char *text = text_fitted(
            g_strstrip(g_strdelimit(lines[frame->line - 1], "\t", ' ')), SOURCE_LINE_COLUMNS);
        json_array_append_new(site, json_text(text));
    }
}

static void add_sites(PageWriter *writer, json_t *description) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GPtrArray) directories = g_ptr_array_new();
    g_ptr_array_add(directories, (void *)".");
    SourceFiles files = {json_array(), numbers, texts, directories};
    json_t *sites = json_array();
    for (uint32_t i = 0; i < writer->sites->functions->len; i++) {
        const Frame *frame = call_tree_function(writer->sites, i);
        json_t *site = json_pack("[o]", json_count(call_tree_intern(writer->functions, frame)));
        if (frame->source && frame->line > 0)
            add_source(site, frame, &files);
        json_array_append_new(sites, site);
    }
    json_object_set_new(description, "sites", sites);
    json_object_set_new(description, "files", files.names);
}

// The row that a table by module or package has for the frame, as in profile/totals.c.
static json_t *row_name(const Frame *frame, Text name) {
    if (frame_is_group(frame))
        return json_null();
    return json_text(name ? name : frame->kind == FRAME_PSEUDO ? frame->name : "(unknown)");
}

static void add_functions(const PageWriter *writer, json_t *description) {
    json_t *functions = json_array();
    FOR_EACH (const Function *, function, writer->functions->functions) {
        const Frame *frame = &function->frame;
        json_add(functions, "{so ss ss so so so* so* so* so*}", "name",
                 json_text(or_empty(frame->name)), "kind", frame_kind_name(frame->kind), "quality",
                 frame_quality_name(frame), "module", row_name(frame, frame->module), "package",
                 row_name(frame, frame->package), "owner",
                 function->owner == frame->name ? NULL : json_text(function->owner), "file",
                 frame->source ? json_text(frame->source) : NULL, "line",
                 frame->line ? json_count(frame->line) : NULL, "inferred",
                 frame->is_inferred ? json_true() : NULL);
    }
    json_object_set_new(description, "functions", functions);
}

void page_writer_end(PageWriter *writer, json_t *description) {
    add_sites(writer, description);
    add_functions(writer, description);
    fputs("],", writer->out);
    write_members(description, writer->out);
    fputc('}', writer->out);
    fputs(strstr(page_template, DATA_PLACEHOLDER) + strlen(DATA_PLACEHOLDER), writer->out);
    call_tree_destroy(writer->functions);
    call_tree_destroy(writer->sites);
    g_free(writer);
}
