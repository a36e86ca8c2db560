// What grows in each process's heap, and where its memory was at the last census.
#include "export/page/sections.h"

#include "analysis/heap/census_warnings.h"
#include "analysis/heap/censuses.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"

#define MOST_HEAPS 10

static void add_growth(json_t *section, const char *name, Growth growth, const char *note,
                       json_t *link) {
    g_autofree char *rate =
        g_strconcat(spell_bytes((uint64_t)MAX(growth.per_second, 0)).text, "/s", NULL);
    section_add_row(section, name,
                    CELLS(spell_bytes(growth.start.value).text, spell_bytes(growth.end.value).text,
                          growth.is_growing ? rate : "-"),
                    note, link);
}

// A band that did not rise steadily is shown only if there are too few censuses to tell.
static void add_trend(json_t *sections, const Source *heap, const HeapTrend *trend) {
    g_autofree char *title = g_strdup_printf("Heap of process %u, over %s censuses", trend->pid,
                                             spell_count(trend->censuses).text);
    json_t *section = section_add(sections, title, CELLS("from", "to", "growth"));
    add_growth(section, "all live data", trend->live, NULL, NULL);
    bool can_tell = heap_trend_can_tell(trend);
    FOR_EACH_ELEMENT (const BandTrend, band, trend->bands) {
        g_autofree char *note = band->holder ? g_strconcat("held by ", band->holder, NULL) : NULL;
        if (!can_tell || band->bytes.is_growing)
            add_growth(section, band->name, band->bytes, note, link_to_leaf(heap, band->name));
    }
    if (trend->has_shrunk)
        section_say(section, "It grew and then shrank. The figures of each kind of object end "
                             "where it began to shrink.");
    if (!can_tell)
        section_say(section, "It takes %d censuses to tell what grows.", FEWEST_TELLING_CENSUSES);
    else if (!trend->live.is_growing && !trend->has_shrunk)
        section_say(section, "It does not grow steadily.");
    if (trend->short_censuses > 0)
        section_say(section, "%s of the censuses may be short%s.",
                    spell_count(trend->short_censuses).text,
                    trend->short_censuses < trend->censuses ? ", and are left out" : "");
    if (trend->longest_pause > 0)
        section_say(section, "The longest pause for a census was %s.",
                    spell_time(trend->longest_pause).text);
}

static void add_latest(json_t *sections, const HeapTrend *trend) {
    if (!metric_set_find(&trend->latest, HEAP_PAUSE)) // the program has counted for itself
        return;
    g_autofree char *title = g_strdup_printf("Process %u at its last census", trend->pid);
    json_t *section = section_add(sections, title, NULL);
    section_add_metrics(section, &trend->latest, false);
    g_autoptr(GPtrArray) warnings = census_warnings(&trend->latest, &trend->latest_threads);
    FOR_EACH (const char *, warning, warnings)
        section_say(section, "%s", warning);
    section_add_metrics(section_add(sections, "Its threads then", NULL), &trend->latest_threads,
                        false);
}

void sections_add_heaps(json_t *sections, const Source *source) {
    Source heap;
    if (!source_find_event(source, HEAP_EVENT, &heap))
        return;
    g_autoptr(GPtrArray) trends = heap_trends_of(source);
    for (guint i = 0; i < MIN(trends->len, MOST_HEAPS); i++) {
        const HeapTrend *trend = trends->pdata[i];
        if (trend->censuses > 1)
            add_trend(sections, &heap, trend);
        add_latest(sections, trend);
    }
    if (trends->len > MOST_HEAPS)
        section_say(section_add(sections, "Other heaps", NULL),
                    "There are %u smaller ones; export one with --pid.", trends->len - MOST_HEAPS);
}
