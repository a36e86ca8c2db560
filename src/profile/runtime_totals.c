#include "profile/runtime_totals.h"

static bool is_counter(Figure figure) {
    return figure <= FIGURE_GC_TIME;
}

static uint64_t growth(uint64_t earlier, uint64_t later) {
    return later > earlier ? later - earlier : 0;
}

static void add_growth(RuntimeTotals *totals, const RuntimeFigures *earlier,
                       const RuntimeFigures *later) {
    totals->is_known = true;
    totals->steps++;
    totals->duration += growth(earlier->time, later->time);
    for (Figure figure = 0; is_counter(figure); figure++)
        totals->values[figure] += growth(earlier->values[figure], later->values[figure]);
    totals->generation_count = MAX(totals->generation_count, later->generation_count);
    for (uint32_t i = 0; i < later->generation_count; i++)
        totals->collections[i] += growth(earlier->collections[i], later->collections[i]);
}

RuntimeTotals runtime_totals_between(const RuntimeFigures *earlier, const RuntimeFigures *later) {
    RuntimeTotals totals = {0};
    add_growth(&totals, earlier, later);
    return totals;
}

uint64_t runtime_major_collections(const RuntimeTotals *totals) {
    return totals->generation_count ? totals->collections[totals->generation_count - 1] : 0;
}

uint64_t runtime_collection_count(const RuntimeTotals *totals) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < totals->generation_count; i++)
        count += totals->collections[i];
    return count;
}

// After a minor collection the runtime counts all of the old generation as live, garbage too, and
// some recordings hold that figure. Its peak is taken at major collections only.
uint64_t figures_live_bytes(const RuntimeFigures *figures) {
    return MIN(figures->values[FIGURE_LIVE_BYTES], figures->values[FIGURE_PEAK_LIVE_BYTES]);
}

// Sizes add up only among processes that ran at the same time, so each is the greatest such sum.
// The tables have each process's first and last selected figures.
static void add_sizes(RuntimeTotals *totals, const GArray *figures, GHashTable *firsts,
                      GHashTable *lasts) {
    uint64_t running[FIGURE_COUNT] = {0};
    FOR_EACH_ELEMENT (const RuntimeFigures, now, figures) {
        const RuntimeFigures *last = g_hash_table_lookup(lasts, now->process);
        bool is_first = now == g_hash_table_lookup(firsts, now->process);
        for (Figure figure = 0; (is_first || now == last) && figure < FIGURE_COUNT; figure++) {
            if (is_counter(figure))
                continue;
            uint64_t size =
                figure == FIGURE_LIVE_BYTES ? figures_live_bytes(last) : last->values[figure];
            running[figure] += is_first ? size : 0;
            totals->values[figure] = MAX(totals->values[figure], running[figure]);
            running[figure] -= now == last ? size : 0;
        }
    }
}

RuntimeTotals runtime_totals_sum(const GArray *figures, const Selector *selector) {
    RuntimeTotals totals = {0};
    g_autoptr(GHashTable) previous = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) first_selected = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) latest_selected = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (RuntimeFigures, now, figures) {
        const RuntimeFigures *before = g_hash_table_lookup(previous, now->process);
        g_hash_table_insert(previous, (void *)now->process, now);
        if (!before || !selector_holds(selector, before->time / 2 + now->time / 2, now->process))
            continue;
        add_growth(&totals, before, now);
        if (g_hash_table_insert(latest_selected, (void *)now->process, now))
            g_hash_table_insert(first_selected, (void *)now->process, (void *)before);
    }
    add_sizes(&totals, figures, first_selected, latest_selected);
    return totals;
}

const char *figure_name(Figure figure) {
    static const char *const names[FIGURE_COUNT] = {
        "allocated_bytes", "copied_bytes",    "cpu_nanoseconds", "gc_nanoseconds", "heap_bytes",
        "live_bytes",      "peak_heap_bytes", "peak_live_bytes", "resident_bytes"};
    return names[figure];
}
