#include "analysis/heap/heap_history.h"

#include "profile/heap_topics.h"

#define MAX_BAND_TRENDS 20
#define MAX_PATHS 100000
// Beyond this every second one is dropped, so that a long run takes bounded memory.
#define MAX_CENSUSES 1024

typedef struct {
    MetricSet figures;
    MetricSet threads;
    GHashTable *bands; // bytes, by Text
} Census;

// The retainers of some censuses.
typedef struct {
    uint64_t time; // of the latest
    uint64_t censuses;
    GHashTable *bytes; // added up, by path; NULL until there is one
} Paths;

typedef struct {
    uint32_t id;
    uint32_t pid;
    GArray *censuses;
    unsigned halvings; // only every 2^halvings-th census is kept
    size_t total_count;
    size_t short_count;
    uint64_t longest_pause;
    Paths first;
    Paths later;
} ProcessHistory;

struct HeapHistory {
    GHashTable *processes; // by id
};

static void census_clear(void *pointer) {
    Census *census = pointer;
    metric_set_clear(&census->figures);
    metric_set_clear(&census->threads);
    g_hash_table_unref(census->bands);
}

static void process_history_destroy(void *pointer) {
    ProcessHistory *process = pointer;
    g_array_unref(process->censuses);
    g_clear_pointer(&process->first.bytes, g_hash_table_unref);
    g_clear_pointer(&process->later.bytes, g_hash_table_unref);
    g_free(process);
}

HeapHistory *heap_history_create(void) {
    HeapHistory *history = g_new(HeapHistory, 1);
    history->processes = g_hash_table_new_full(NULL, NULL, NULL, process_history_destroy);
    return history;
}

void heap_history_destroy(HeapHistory *history) {
    if (history)
        g_hash_table_unref(history->processes);
    g_free(history);
}

static ProcessHistory *history_of(HeapHistory *history, const SampledProcess *sampled) {
    ProcessHistory *process = table_slot(history->processes, as_key(sampled->id), sizeof *process);
    if (!process->censuses)
        *process = (ProcessHistory){sampled->id, sampled->pid, ARRAY_OF(Census, census_clear)};
    return process;
}

// The newest census is always kept, but only until the next, unless it falls on the stride.
static void thin_out(ProcessHistory *process) {
    GArray *censuses = process->censuses;
    if (censuses->len > 0 && (process->total_count - 1) % (UINT64_C(1) << process->halvings) != 0)
        g_array_set_size(censuses, censuses->len - 1);
    if (censuses->len < MAX_CENSUSES)
        return;
    for (guint i = 1; i < censuses->len; i++)
        g_array_remove_index(censuses, i);
    process->halvings++;
}

static void start_census(ProcessHistory *process, const MetricSet *figures) {
    thin_out(process);
    Census census = {metric_set_share(figures, NULL),
                     metric_set_make(HEAP_THREADS_TOPIC, NULL, figures->time),
                     g_hash_table_new_full(NULL, NULL, text_destroy, NULL)};
    g_array_append_val(process->censuses, census);
    process->total_count++;
    process->short_count += metric_set_value(figures, HEAP_MAY_BE_SHORT) != 0;
    process->longest_pause = MAX(process->longest_pause, metric_set_value(figures, HEAP_PAUSE));
}

void heap_history_add_metrics(HeapHistory *history, const MetricSet *metrics) {
    if (!metrics->process || !g_str_has_prefix(or_empty(metrics->topic), HEAP_TOPIC))
        return;
    ProcessHistory *process = history_of(history, metrics->process);
    if (strcmp(metrics->topic, HEAP_TOPIC) == 0)
        start_census(process, metrics);
    guint count = process->censuses->len;
    Census *census = count ? &g_array_index(process->censuses, Census, count - 1) : NULL;
    if (!census || census->figures.time != metrics->time)
        return;
    if (strcmp(metrics->topic, HEAP_THREADS_TOPIC) == 0) {
        metric_set_clear(&census->threads);
        census->threads = metric_set_share(metrics, NULL);
    }
    for (guint i = 0; strcmp(metrics->topic, HEAP_BANDS_TOPIC) == 0 && i < metrics->rows->len;
         i++) {
        const Metric *band = &g_array_index(metrics->rows, Metric, i);
        if (band->name)
            g_hash_table_insert(census->bands, (void *)text_ref(band->name), as_key(band->value));
    }
}

// A path's key is its leaf, a line feed, and the path.
void heap_history_add_sample(HeapHistory *history, const Sample *sample) {
    if (!sample->process || sample->depth == 0 || sample->status != STACK_WHOLE)
        return;
    ProcessHistory *process = history_of(history, sample->process);
    Paths *paths = !process->first.bytes || process->first.time == sample->time ? &process->first
                                                                                : &process->later;
    paths->censuses += !paths->bytes || paths->time != sample->time;
    paths->time = sample->time;
    if (!paths->bytes)
        paths->bytes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key =
        g_string_new(location_innermost(sample->stack[sample->depth - 1])->name);
    for (size_t i = 0; i < sample->depth; i++)
        g_string_append_printf(key, "%s%s", i ? " > " : "\n",
                               or_empty(location_innermost(sample->stack[i])->name));
    uint64_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(paths->bytes, key->str));
    if (before > 0 || g_hash_table_size(paths->bytes) < MAX_PATHS)
        g_hash_table_insert(paths->bytes, g_strdup(key->str), as_key(before + sample->weight));
}

typedef uint64_t CensusReader(const Census *census, const char *name);

static uint64_t read_figure(const Census *census, const char *name) {
    return metric_set_value(&census->figures, name);
}

static uint64_t read_band(const Census *census, const char *name) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(census->bands, name));
}

static uint64_t read_threads(const Census *census, const char *name) {
    return metric_set_sum(&census->threads);
}

static Growth growth_in(const GPtrArray *censuses, CensusReader *read, const char *name) {
    g_autoptr(GArray) readings = readings_create();
    FOR_EACH (const Census *, census, censuses)
        readings_add(readings, census->figures.time, read(census, name));
    return growth_of(readings);
}

// The path that has held the most beyond what it did in the first census, over all later ones. Any
// one census may find the data on the stack of a thread that happens to be updating it.
static char *holder_of(const ProcessHistory *process, const char *band) {
    if (!process->later.bytes)
        return NULL;
    g_autofree char *prefix = g_strconcat(band, "\n", NULL);
    const char *best = NULL;
    uint64_t most = 0;
    FOR_EACH_ENTRY (key, value, process->later.bytes) {
        if (!g_str_has_prefix(key, prefix))
            continue;
        uint64_t before = process->later.censuses *
                          GPOINTER_TO_SIZE(g_hash_table_lookup(process->first.bytes, key));
        uint64_t rise = GPOINTER_TO_SIZE(value) - MIN(before, GPOINTER_TO_SIZE(value));
        best = rise > most ? (const char *)key + strlen(prefix) : best;
        most = MAX(most, rise);
    }
    return g_strdup(best);
}

static void band_trend_clear(void *band) {
    g_free(((BandTrend *)band)->name);
    g_free(((BandTrend *)band)->holder);
}

static int compare_bands(const void *left, const void *right) {
    const BandTrend *a = left;
    const BandTrend *b = right;
    int order = COMPARE(b->bytes.per_second, a->bytes.per_second);
    return order ? order : strcmp(a->name, b->name);
}

static GArray *band_trends(const ProcessHistory *process, const GPtrArray *censuses) {
    GArray *bands = ARRAY_OF(BandTrend, band_trend_clear);
    const Census *last = censuses->pdata[censuses->len - 1];
    FOR_EACH_ENTRY (name, bytes, last->bands) {
        BandTrend band = {.bytes = growth_in(censuses, read_band, name)};
        if (band.bytes.per_second <= 0 || growth_rise(band.bytes) == 0)
            continue;
        band.name = g_strdup(name);
        g_array_append_val(bands, band);
    }
    g_array_sort(bands, compare_bands);
    g_array_set_size(bands, MIN(bands->len, MAX_BAND_TRENDS));
    FOR_EACH_ELEMENT (BandTrend, band, bands)
        band->holder = holder_of(process, band->name);
    return bands;
}

// A space leak often ends with its data being used up. If the censuses grow up to the largest, and
// then fall by half, this drops the later ones.
static bool cut_at_peak(GPtrArray *censuses) {
    g_auto(Text) stack = text_new("STACK");
    guint peak = 0;
    for (guint i = 0; i < censuses->len; i++) {
        if (read_figure(censuses->pdata[i], HEAP_LIVE) >
            read_figure(censuses->pdata[peak], HEAP_LIVE))
            peak = i;
    }
    g_autoptr(GPtrArray) earlier = g_ptr_array_copy(censuses, NULL, NULL);
    g_ptr_array_set_size(earlier, (gint)peak + 1);
    Growth growth = growth_in(earlier, read_figure, HEAP_LIVE);
    Growth whole = growth_in(censuses, read_figure, HEAP_LIVE);
    // Had there been time for as much again, it could be a saw's first tooth.
    if (whole.is_growing || !growth.is_growing || whole.end.value > growth.end.value / 2 ||
        whole.end.time - growth.end.time > growth_duration(growth))
        return false;
    // A chain of thunks turns into stack as it is forced, which is the end of its growth.
    guint end = peak;
    while (end > 0 && read_band(censuses->pdata[end], stack) >
                          read_figure(censuses->pdata[end], HEAP_LIVE) / 10)
        end--;
    g_ptr_array_set_size(censuses, (gint)(end + 1 >= FEWEST_TELLING_CENSUSES ? end : peak) + 1);
    return true;
}

static HeapTrend *heap_trend_of(const ProcessHistory *process) {
    g_autoptr(GPtrArray) censuses = g_ptr_array_new();
    for (int takes_short = 0; censuses->len == 0; takes_short++) {
        FOR_EACH_ELEMENT (Census, census, process->censuses) {
            if (takes_short || !read_figure(census, HEAP_MAY_BE_SHORT))
                g_ptr_array_add(censuses, census);
        }
    }
    const Census *latest = &g_array_index(process->censuses, Census, process->censuses->len - 1);
    HeapTrend *trend = g_new(HeapTrend, 1);
    *trend = (HeapTrend){process->id,
                         process->pid,
                         process->total_count,
                         process->short_count,
                         ((Census *)censuses->pdata[0])->figures.time,
                         growth_in(censuses, read_figure, HEAP_LIVE),
                         .foreign = growth_in(censuses, read_figure, HEAP_FOREIGN),
                         growth_in(censuses, read_figure, HEAP_PINNED_WASTE),
                         growth_in(censuses, read_figure, HEAP_SLICED_BUFFERS),
                         growth_in(censuses, read_figure, HEAP_CALL_STACKS),
                         growth_in(censuses, read_threads, NULL),
                         NULL,
                         metric_set_share(&latest->figures, NULL),
                         metric_set_share(&latest->threads, NULL),
                         process->longest_pause};
    trend->has_shrunk = cut_at_peak(censuses);
    trend->rise = growth_in(censuses, read_figure, HEAP_LIVE);
    guint before = 0;
    while (((Census *)censuses->pdata[before])->figures.time != trend->rise.start.time)
        before++;
    trend->bands = band_trends(process, g_ptr_array_remove_range(censuses, 0, before));
    return trend;
}

static void trend_destroy(void *pointer) {
    HeapTrend *trend = pointer;
    g_array_unref(trend->bands);
    metric_set_clear(&trend->latest);
    metric_set_clear(&trend->latest_threads);
    g_free(trend);
}

static int compare_trends(const void *left, const void *right) {
    const HeapTrend *a = *(HeapTrend *const *)left;
    const HeapTrend *b = *(HeapTrend *const *)right;
    return a->live.end.value != b->live.end.value ? COMPARE(b->live.end.value, a->live.end.value)
                                                  : COMPARE(a->process_id, b->process_id);
}

GPtrArray *heap_history_trends(const HeapHistory *history) {
    GPtrArray *trends = g_ptr_array_new_with_free_func(trend_destroy);
    FOR_EACH_VALUE (void *, process, history->processes) {
        if (((ProcessHistory *)process)->censuses->len > 0)
            g_ptr_array_add(trends, heap_trend_of(process));
    }
    g_ptr_array_sort(trends, compare_trends);
    return trends;
}
