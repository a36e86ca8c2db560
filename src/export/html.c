// One self-contained page: the files in page/, with the profile as JSON in place of a comment.
#include "export/formats.h"
#include "export/json.h"

#include "base/clock.h"

#define DATA_PLACEHOLDER "/* profile */"
// Past this many, threads share one entry in the page's picker.
#define MAX_THREADS 1000

// The build joins the files into one.
__asm__(".section .rodata\n"
        "page_template: .incbin \"page.html\"\n"
        ".byte 0\n"
        ".previous");
extern const char page_template[] __attribute__((visibility("hidden")));

typedef struct {
    uint64_t time;
    uint64_t weight;
    uint32_t node;
    uint32_t thread;
    Activity activity;
} PageSample;

typedef struct {
    CallTree *tree;
    GArray *samples;
    GHashTable *thread_numbers;
    json_t *threads;
} Page;

static uint32_t thread_number(Page *page, const Sample *sample, bool names_process) {
    g_auto(Text) name = sample_thread_name(sample);
    if (names_process)
        text_replace(&name, text_format("%s (pid %u), %s", or_empty(sample->process->name),
                                        sample->process->pid, name));
    if (json_array_size(page->threads) >= MAX_THREADS &&
        !g_hash_table_contains(page->thread_numbers, name))
        text_replace(&name, text_new("other threads"));
    if (!g_hash_table_contains(page->thread_numbers, name)) {
        g_hash_table_insert(page->thread_numbers, (void *)text_ref(name),
                            as_key(json_array_size(page->threads)));
        json_array_append_new(page->threads, json_text(name));
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(page->thread_numbers, name));
}

static void add(void *context, const Sample *sample, const ShownStack *stack, size_t root_count) {
    Page *page = context;
    PageSample entry = {sample->time, sample->weight,
                        call_tree_add(page->tree, stack->frames, stack->depth, sample->weight),
                        thread_number(page, sample, root_count > 0), sample->activity};
    g_array_append_val(page->samples, entry);
}

static json_t *markers_of(const Source *source) {
    json_t *markers = json_array();
    for (guint i = 0; i < source->recording->markers->len; i++) {
        const Marker *marker = &g_array_index(source->recording->markers, Marker, i);
        json_array_append_new(markers, json_pack("[o o]", json_count(marker->time / MICROSECOND),
                                                 json_text(or_empty(marker->text))));
    }
    return markers;
}

static json_t *figures_of(const Source *source) {
    json_t *rows = json_array();
    for (guint i = 0; i < source->recording->figures->len; i++) {
        const RuntimeFigures *figures =
            &g_array_index(source->recording->figures, RuntimeFigures, i);
        uint64_t collections = 0;
        for (uint32_t j = 0; j < figures->generation_count; j++)
            collections += figures->collections[j];
        if (selector_holds_process(source->selector, figures->process))
            json_array_append_new(
                rows,
                json_pack("[o o o o o o]", json_count(figures->time / MICROSECOND),
                          json_count(figures->process->id),
                          json_count(figures->values[FIGURE_ALLOCATED_BYTES]),
                          json_count(figures->values[FIGURE_HEAP_BYTES]),
                          json_count(figures->values[FIGURE_LIVE_BYTES]), json_count(collections)));
    }
    return rows;
}

// "<" occurs only within strings, where as an escape it cannot end the script element.
static void write_description(const Source *source, Page *page, FILE *out) {
    const ProfileInfo *info = &source->recording->info;
    json_t *functions = json_array();
    for (uint32_t i = 0; i < page->tree->functions->len; i++)
        json_array_append_new(functions, json_frame(call_tree_function(page->tree, i)));
    json_auto_t *description = json_pack(
        "{so so ss so so so sO so so}", "target", json_text(or_empty(info->target)), "event",
        json_text(source_event(source)->name), "unit", weight_unit_name(source_event(source)->unit),
        "duration", json_count(source->recording->duration / MICROSECOND), "lost",
        json_count(source_lost(source)), "functions", functions, "threads", page->threads,
        "markers", markers_of(source), "figures", figures_of(source));
    g_autofree char *text = json_dumps(description, JSON_COMPACT | JSON_ENSURE_ASCII);
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    }
}

static void write_numbers(const Page *page, FILE *out) {
    fputs(",\"nodes\":[0,0", out);
    for (uint32_t i = 1; i < page->tree->nodes->len; i++)
        fprintf(out, ",%u,%u", call_tree_node(page->tree, i)->parent,
                call_tree_node(page->tree, i)->function);
    fputs("],\"samples\":[", out);
    for (guint i = 0; i < page->samples->len; i++) {
        const PageSample *sample = &g_array_index(page->samples, PageSample, i);
        fprintf(out, "%s%" PRIu64 ",%" PRIu64 ",%u,%u,%u", i ? "," : "", sample->time / MICROSECOND,
                sample->weight, sample->node, sample->thread, sample->activity);
    }
    fputc(']', out);
}

bool export_html(const Source *source, const ExportOptions *options, FILE *out, GError **error) {
    g_autoptr(CallTree) tree = call_tree_create(MERGE_BY_FUNCTION);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(PageSample));
    g_autoptr(GHashTable) thread_numbers = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    json_auto_t *threads = json_array();
    Page page = {tree, samples, thread_numbers, threads};
    source_replay(source, (StackConsumer){&page, add});

    const char *placeholder = strstr(page_template, DATA_PLACEHOLDER);
    fwrite(page_template, 1, (size_t)(placeholder - page_template), out);
    fputs("{\"description\":", out);
    write_description(source, &page, out);
    write_numbers(&page, out);
    fputc('}', out);
    fputs(placeholder + strlen(DATA_PLACEHOLDER), out);
    return true;
}
