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

static void print_band(const BandTrend *band) {
    g_autofree char *range = g_strdup_printf("%s to %s", spell_bytes(band->bytes.first).text,
                                             spell_bytes(band->bytes.last).text);
    int used = printf("%9s/s  %-20s ", spell_bytes((uint64_t)band->bytes.per_second).text, range);
    print_name((size_t)used, band->name, NULL);
    if (band->holder)
        print_line(STYLE_FAINT, "    held by %s", band->holder);
}

// A band that did not rise steadily is shown only if there are too few censuses to tell.
static void print_bands(const HeapTrend *trend) {
    bool can_tell = trend->censuses - trend->short_censuses >= FEWEST_TELLING_CENSUSES;
    double fastest = 0;
    size_t shown = 0;
    for (guint i = 0; i < trend->bands->len && shown < SHOWN_BANDS; i++) {
        const BandTrend *band = &g_array_index(trend->bands, BandTrend, i);
        if ((can_tell && !band->bytes.is_growing) ||
            band->bytes.last - band->bytes.first < SMALLEST_RISE ||
            band->bytes.per_second * 100 < fastest * SHOWN_PERCENT)
            continue;
        fastest = MAX(fastest, band->bytes.per_second);
        shown++;
        print_band(band);
    }
    if (!can_tell)
        print_line(
            STYLE_PLAIN,
            "It takes %d censuses to tell what grows; record for longer, or with a shorter %s.",
            FEWEST_TELLING_CENSUSES,
            metric_set_find(&trend->latest, HEAP_PAUSE) ? "--heap-interval" : "+RTS -i");
    else if (shown == 0)
        print_line(STYLE_PLAIN, "Nothing in it grows steadily.");
}

static void print_trend(const HeapTrend *trend) {
    g_autofree char *rate = g_strdup_printf(
        ", growing by %s a second", spell_bytes((uint64_t)MAX(trend->live.per_second, 0)).text);
    if (trend->censuses == 1) {
        print_heading("Heap of process %u: %s live, in one census", trend->pid,
                      spell_bytes(trend->live.last).text);
    } else {
        print_heading("Heap of process %u: %s live, from %s%s (%s censuses in %s)", trend->pid,
                      spell_bytes(trend->live.last).text, spell_bytes(trend->live.first).text,
                      trend->live.is_growing ? rate : "", spell_count(trend->censuses).text,
                      spell_time(trend->last_time - trend->first_time).text);
        print_bands(trend);
    }
    if (trend->short_censuses > 0 && trend->censuses > 1)
        print_line(STYLE_HOT, "%s of the censuses may be short%s.",
                   spell_count(trend->short_censuses).text,
                   trend->short_censuses < trend->censuses ? ", and are left out" : "");
    if (!metric_set_find(&trend->latest, HEAP_PAUSE)) // the program has counted for itself
        return;
    g_autofree char *pause = heap_figures_describe_pause(&trend->latest);
    print_line(STYLE_FAINT, "Longest pause: %s. The last census, at %s: %s.",
               spell_time(trend->longest_pause).text, spell_time(trend->latest.time).text, pause);
    heap_figures_print_warnings(&trend->latest, &trend->latest_threads);
    heap_figures_print_memory(&trend->latest, &trend->latest_threads);
}

void heap_growth_print(const Source *source) {
    g_autoptr(GPtrArray) trends = heap_trends_of(source);
    for (guint i = 0; i < MIN(trends->len, SHOWN_PROCESSES); i++)
        print_trend(trends->pdata[i]);
    if (trends->len > SHOWN_PROCESSES)
        print_line(STYLE_FAINT, "There are %u smaller heaps; choose one with --pid.",
                   trends->len - SHOWN_PROCESSES);
}

static json_t *json_of_growth(Growth growth) {
    return json_pack("{s:o, s:o, s:f, s:b}", "first", json_count(growth.first), "last",
                     json_count(growth.last), "per_second", growth.per_second, "is_growing",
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
