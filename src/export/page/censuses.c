// The censuses of a snapshot event, for the page. Their stacks come with the samples. Those of the
// heap have bands and figures as metrics; for any other, the page makes bands of the leaves.
#include "export/page/analyses.h"

#include "profile/amounts.h"
#include "profile/heap_topics.h"

// A census has up to 200 bands and about as many paths. With more than this, only every so many of
// each process are kept, and its last.
#define MOST_CENSUSES 300

typedef struct {
    json_t *names;       // each with its package
    GHashTable *numbers; // by name
} BandNames;

static json_t *bands_json(const MetricSet *set, const MetricSet *objects, BandNames *names) {
    json_t *bands = json_array();
    for (guint i = 0; set->rows && i < set->rows->len; i++) {
        const Metric *band = &g_array_index(set->rows, Metric, i);
        uint32_t number;
        if (table_number(names->numbers, band->name, &number))
            json_add(names->names, "{so so}", "name", json_text(or_empty(band->name)), "package",
                     json_text(band->text));
        json_array_append_new(bands, json_count(number));
        json_array_append_new(bands, json_count(band->value));
        json_array_append_new(bands, json_count(metric_set_value(objects, or_empty(band->name))));
    }
    return bands;
}

static const MetricSet *set_at(const GArray *sets, uint64_t time) {
    size_t below = count_at_or_below(sets, time);
    const MetricSet *set = below ? &g_array_index(sets, MetricSet, below - 1) : NULL;
    return set && set->time == time ? set : NULL;
}

// The arrays have the sets of HEAP_TOPIC and of HEAP_OBJECTS_TOPIC, by time.
static json_t *census_json(const MetricSet *bands, const GArray *summaries, const GArray *objects,
                           BandNames *names) {
    const MetricSet *summary = set_at(summaries, bands->time);
    g_auto(Text) process = sampled_process_title(bands->process);
    const Metric *doubt = summary ? metric_set_find(summary, HEAP_MAY_BE_SHORT) : NULL;
    return json_pack("{so so so so so so}", "time", page_time(bands->time), "processId",
                     json_count(bands->process->id), "process", json_text(process), "bands",
                     bands_json(bands, set_at(objects, bands->time), names), "figures",
                     json_metrics(summary, false), "doubt",
                     json_text(doubt && doubt->value ? or_empty(doubt->text) : NULL));
}

// A census without metrics is a set without rows.
static void note_census(void *censuses, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    GArray *sets = censuses;
    const MetricSet *last = sets->len ? &g_array_index(sets, MetricSet, sets->len - 1) : NULL;
    if (!last || last->time != sample->time || last->process != sample->process)
        g_array_append_vals(sets, (&(MetricSet){sample->time, sample->process}), 1);
}

static GArray *heap_metrics(const Source *source, const char *topic) {
    GArray *sets = source_metrics(source, event_is(source_event(source), HEAP_EVENT) ? topic : "");
    g_array_sort(sets, compare_leading_key);
    return sets;
}

json_t *page_censuses(const PageAnalyses *analyses, const Source *source, GHashTable *times) {
    g_autoptr(GArray) censuses = heap_metrics(source, HEAP_BANDS_TOPIC);
    // Bands count a whole heap, so they would contradict a selection of its paths.
    if (selector_picks_stacks(source->selector) || source->span || source->slower_than) {
        FOR_EACH_ELEMENT (MetricSet, set, censuses)
            set->rows = NULL;
    }
    if (censuses->len == 0)
        source_replay_all(source, (StackConsumer){censuses, note_census});
    if (censuses->len == 0)
        return NULL;
    g_array_sort(censuses, compare_leading_key);
    g_autoptr(GArray) summaries = heap_metrics(source, HEAP_TOPIC);
    g_autoptr(GArray) objects = heap_metrics(source, HEAP_OBJECTS_TOPIC);
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    uint64_t shown = 0;
    FOR_EACH_ELEMENT (const MetricSet, set, censuses) {
        if (census_offer(chosen, 0, set->time, source_wanted_census(source)) == CENSUS_REPLACES)
            shown = set->time;
    }
    guint stride = (censuses->len - 1) / MOST_CENSUSES + 1;
    g_autoptr(GHashTable) later_counts = g_hash_table_new(NULL, NULL); // by process
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    BandNames names = {json_array(), numbers};
    json_t *list = json_array();
    for (guint i = censuses->len; i-- > 0;) {
        const MetricSet *set = &g_array_index(censuses, MetricSet, i);
        size_t later = GPOINTER_TO_SIZE(g_hash_table_lookup(later_counts, set->process));
        g_hash_table_insert(later_counts, (void *)set->process, as_key(later + 1));
        if (later % stride != 0 && set->time != shown)
            continue;
        g_hash_table_add(times, as_key(set->time));
        json_array_insert_new(list, 0, census_json(set, summaries, objects, &names));
    }
    if (stride > 1)
        notes_add(analyses->notices,
                  "Of %s censuses of %s, one in %u is shown; to see others, export "
                  "with --from and --to.",
                  spell_count(censuses->len).text, source_traits(source)->subject, stride);
    return json_pack("{so so so}", "bands", names.names, "censuses", list, "shown",
                     page_time(shown));
}
