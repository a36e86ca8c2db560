// The heap's censuses, for the page. What retains the objects of each comes with the samples.
#include "export/page/analyses.h"

#include "export/page/threads.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"

// A census has up to 200 bands and about as many paths. With more than this, only every so many of
// each process are kept, and its last.
#define MOST_CENSUSES 300

typedef struct {
    json_t *names;
    GHashTable *numbers; // by name
} BandNames;

static json_t *bands_json(const MetricSet *set, const MetricSet *objects, BandNames *names) {
    json_t *bands = json_array();
    for (guint i = 0; i < set->rows->len; i++) {
        const Metric *band = &g_array_index(set->rows, Metric, i);
        void *number;
        if (!g_hash_table_lookup_extended(names->numbers, band->name, NULL, &number)) {
            number = as_key(json_array_size(names->names));
            g_hash_table_insert(names->numbers, (void *)band->name, number);
            json_array_append_new(names->names, json_text(or_empty(band->name)));
        }
        json_array_append_new(bands, json_count(GPOINTER_TO_SIZE(number)));
        json_array_append_new(bands, json_count(band->value));
        const Metric *count = objects ? metric_set_find(objects, or_empty(band->name)) : NULL;
        json_array_append_new(bands, json_count(count ? count->value : 0));
    }
    return bands;
}

static json_t *metrics_json(const MetricSet *set) {
    json_t *object = json_object();
    for (guint i = 0; set && i < set->rows->len; i++) {
        const Metric *row = &g_array_index(set->rows, Metric, i);
        json_object_set_new(object, or_empty(row->name), json_count(row->value));
    }
    return object;
}

// The tables have the sets of HEAP_TOPIC and of HEAP_OBJECTS_TOPIC, by time.
static json_t *census_json(const MetricSet *bands, GHashTable *summaries, GHashTable *objects,
                           BandNames *names) {
    const MetricSet *summary = g_hash_table_lookup(summaries, as_key(bands->time));
    g_auto(Text) process = page_process_name(bands->process);
    const Metric *doubt = summary ? metric_set_find(summary, HEAP_MAY_BE_SHORT) : NULL;
    return json_pack("{so so so so so}", "time", page_time(bands->time), "process",
                     json_text(process), "bands",
                     bands_json(bands, g_hash_table_lookup(objects, as_key(bands->time)), names),
                     "figures", metrics_json(summary), "doubt",
                     json_text(doubt && doubt->value ? or_empty(doubt->text) : NULL));
}

static int compare_times(const void *left, const void *right) {
    return COMPARE((*(const MetricSet *const *)left)->time,
                   (*(const MetricSet *const *)right)->time);
}

// The selected sets of a topic, by time.
static GPtrArray *sets_of(const Source *source, const char *topic) {
    GPtrArray *sets = g_ptr_array_new();
    for (guint i = 0; i < source->recording->metrics->len; i++) {
        MetricSet *set = &g_array_index(source->recording->metrics, MetricSet, i);
        if (g_strcmp0(set->topic, topic) == 0 && set->process &&
            selector_holds_time(source->selector, set->time) &&
            selector_holds_process(source->selector, set->process))
            g_ptr_array_add(sets, set);
    }
    g_ptr_array_sort(sets, compare_times);
    return sets;
}

static GHashTable *sets_by_time(const Source *source, const char *topic) {
    GHashTable *table = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sets = sets_of(source, topic);
    FOR_EACH (const MetricSet *, set, sets)
        g_hash_table_insert(table, as_key(set->time), (void *)set);
    return table;
}

// The one that --at asks for, or else the last.
static const MetricSet *first_shown(const Source *source, const GPtrArray *censuses) {
    uint64_t wanted = source->has_census_time ? source->census_time : UINT64_MAX;
    const MetricSet *best = censuses->pdata[0];
    FOR_EACH (const MetricSet *, set, censuses) {
        if (MAX(set->time, wanted) - MIN(set->time, wanted) <
            MAX(best->time, wanted) - MIN(best->time, wanted))
            best = set;
    }
    return best;
}

void page_add_heap(PageAnalyses *analyses, const Source *source) {
    g_autoptr(GPtrArray) censuses = sets_of(source, HEAP_BANDS_TOPIC);
    if (censuses->len == 0)
        return;
    g_autoptr(GHashTable) summaries = sets_by_time(source, HEAP_TOPIC);
    g_autoptr(GHashTable) objects = sets_by_time(source, HEAP_OBJECTS_TOPIC);
    const MetricSet *shown = first_shown(source, censuses);
    guint stride = (censuses->len - 1) / MOST_CENSUSES + 1;
    g_autoptr(GHashTable) later_counts = g_hash_table_new(NULL, NULL); // by process
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    BandNames names = {json_array(), numbers};
    json_t *list = json_array();
    for (guint i = censuses->len; i-- > 0;) {
        const MetricSet *set = censuses->pdata[i];
        size_t later = GPOINTER_TO_SIZE(g_hash_table_lookup(later_counts, set->process));
        g_hash_table_insert(later_counts, (void *)set->process, as_key(later + 1));
        if (later % stride != 0 && set != shown)
            continue;
        g_hash_table_add(analyses->census_times, as_key(set->time));
        json_array_insert_new(list, 0, census_json(set, summaries, objects, &names));
    }
    if (stride > 1)
        page_add_notice(analyses,
                        "Of %s censuses of the heap, one in %u is shown; to see others, export "
                        "with --from and --to.",
                        spell_count(censuses->len).text, stride);
    json_object_set_new(analyses->description, "heap",
                        json_pack("{so so so}", "names", names.names, "censuses", list, "shown",
                                  page_time(shown->time)));
}
