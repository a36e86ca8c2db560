#include "view/report/heap_growth_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"
#include "view/heap/heap_figures_view.h"
#include "view/terminal.h"

#define SHOWN_PROCESSES 3
#define SHOWN_BANDS 4
#define SHOWN_PERCENT 5 // of the fastest band's rate
#define SMALLEST_RISE (100 * UINT64_C(1000))

static void print_band(const BandTrend *band, bool shows_holder) {
    g_autofree char *range = g_strdup_printf("%s to %s", spell_bytes(band->bytes.start.value).text,
                                             spell_bytes(band->bytes.end.value).text);
    screen_row();
    int used = printf("%9s/s  %-20s ", spell_bytes((uint64_t)band->bytes.per_second).text, range);
    print_name((size_t)used, band->name, NULL);
    if (band->holder && shows_holder)
        print_line(STYLE_FAINT, "    held by %s", band->holder);
}

// A band that did not rise steadily is shown only if there are too few censuses to tell.
static void print_bands(const HeapTrend *trend, bool shows_holders) {
    bool can_tell = heap_trend_can_tell(trend);
    double fastest = 0;
    const char *first_holder = NULL;
    size_t shown = 0;
    for (guint i = 0; i < trend->bands->len && shown < SHOWN_BANDS; i++) {
        const BandTrend *band = &g_array_index(trend->bands, BandTrend, i);
        if ((can_tell && !band->bytes.is_growing) || growth_rise(band->bytes) < SMALLEST_RISE ||
            band->bytes.per_second * 100 < fastest * SHOWN_PERCENT)
            continue;
        fastest = MAX(fastest, band->bytes.per_second);
        // The path to the fastest often leads through the others.
        first_holder = shown++ ? first_holder : band->holder;
        print_band(band, shows_holders &&
                             (shown == 1 ||
                              !g_str_has_prefix(or_empty(first_holder), or_empty(band->holder))));
    }
    screen_notes();
    if (!can_tell)
        print_line(
            STYLE_PLAIN,
            "It takes %d censuses to tell what grows; record for longer, or with a shorter %s.",
            FEWEST_TELLING_CENSUSES,
            metric_set_find(&trend->latest, HEAP_PAUSE) ? "--heap-interval" : "+RTS -i");
    else if (shown == 0 && trend->rise.is_growing)
        print_line(STYLE_PLAIN, "The growth is spread over many kinds of data.");
    else if (shown == 0 && trend->rise.end.value > 2 * trend->rise.first + SMALLEST_RISE)
        print_line(
            STYLE_PLAIN,
            "It has grown, but not steadily to the end; record for longer to see if it goes on.");
    else if (shown == 0)
        print_line(STYLE_PLAIN, "Nothing in it grows steadily.");
}

static void print_trend(const HeapTrend *trend, bool shows_holders) {
    g_autofree char *since =
        trend->rise.start.time > trend->first_time
            ? g_strdup_printf(" from %s on", spell_time(trend->rise.start.time).text)
            : NULL;
    g_autofree char *rate = g_strdup_printf(
        ", growing by %s a second%s", spell_bytes((uint64_t)MAX(trend->rise.per_second, 0)).text,
        or_empty(since));
    if (trend->censuses == 1) {
        print_heading("Heap of process %u: %s live, in one census", trend->pid,
                      spell_bytes(trend->rise.end.value).text);
    } else {
        print_heading("Heap of process %u: %s live%s, from %s%s (%s censuses)", trend->pid,
                      spell_bytes(trend->rise.end.value).text,
                      trend->has_shrunk ? " before it shrank" : "",
                      spell_bytes(trend->rise.first).text, trend->rise.is_growing ? rate : "",
                      spell_count(trend->censuses).text);
        print_bands(trend, shows_holders);
    }
    if (trend->short_censuses > 0 && trend->censuses > 1)
        print_line(STYLE_HOT, "%s of the censuses may be short%s.",
                   spell_count(trend->short_censuses).text,
                   trend->short_censuses < trend->censuses ? ", and are left out" : "");
    if (!metric_set_find(&trend->latest, HEAP_PAUSE)) // the program has counted for itself
        return;
    heap_figures_print_warnings(&trend->latest, &trend->latest_threads);
    screen_row();
    heap_figures_print_memory(&trend->latest, &trend->latest_threads);
    screen_row();
    g_autofree char *pause = heap_figures_describe_pause(&trend->latest);
    print_line(STYLE_FAINT, "Longest pause: %s. The last census, at %s: %s.",
               spell_time(trend->longest_pause).text, spell_time(trend->latest.time).text, pause);
}

void heap_growth_print(const Source *source, bool shows_holders) {
    g_autoptr(GPtrArray) trends = heap_trends_of(source);
    for (guint i = 0; i < MIN(trends->len, SHOWN_PROCESSES); i++)
        print_trend(trends->pdata[i], shows_holders);
    if (trends->len > SHOWN_PROCESSES)
        print_line(STYLE_FAINT, "There are %u smaller heaps; choose one with --pid.",
                   trends->len - SHOWN_PROCESSES);
}

static json_t *json_of_growth(Growth growth) {
    return json_pack("{s:o, s:o, s:f, s:b}", "first", json_count(growth.first), "last",
                     json_count(growth.end.value), "per_second", growth.per_second, "is_growing",
                     growth.is_growing);
}

static json_t *json_of_trend(const HeapTrend *trend) {
    json_t *bands = json_array();
    FOR_EACH_ELEMENT (const BandTrend, band, trend->bands)
        json_add(bands, "{s:o, s:o, s:o}", "name", json_text(band->name), "bytes",
                 json_of_growth(band->bytes), "holder", json_text(band->holder));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "pid",
                     json_count(trend->pid), "censuses", json_count(trend->censuses),
                     "short_censuses", json_count(trend->short_censuses),
                     "longest_pause_nanoseconds", json_count(trend->longest_pause), "live_bytes",
                     json_of_growth(trend->live), "foreign_bytes", json_of_growth(trend->foreign),
                     "pinned_waste_bytes", json_of_growth(trend->pinned_waste),
                     "sliced_buffer_bytes", json_of_growth(trend->sliced_buffers), "threads",
                     json_of_growth(trend->threads), "bands", bands, "latest",
                     heap_figures_json(&trend->latest, &trend->latest_threads));
}

json_t *heap_growth_json(const Source *source) {
    g_autoptr(GPtrArray) trends = heap_trends_of(source);
    json_t *array = json_array();
    FOR_EACH (const HeapTrend *, trend, trends)
        json_array_append_new(array, json_of_trend(trend));
    return array;
}
