#include "analysis/threads/thread_growth.h"

#include "analysis/query/trend.h"

// A healthy server's threads come and go by the hundred.
#define LEAST_LEAKED 500
#define CROWD 10000

static uint64_t value_of(const MetricSet *set, const char *name) {
    const Metric *metric = metric_set_find(set, name);
    return metric ? metric->value : 0;
}

// Listing a crowd takes long, so there may be too few readings to fit a line to.
static bool has_grown_at_every_step(const GArray *readings) {
    const Reading *all = (const Reading *)readings->data;
    for (guint i = 1; i < readings->len; i++) {
        if (all[i].value < all[i - 1].value + LEAST_LEAKED)
            return false;
    }
    return readings->len > 2 && all[readings->len - 1].value >= CROWD;
}

// Threads that are only runnable are a backlog of work, and no leak. Finished ones pile up in any
// busy program until a major collection frees them, so they count only if there was one, or if the
// program is too idle for their number to change.
static ThreadGrowth growth_of(const GPtrArray *sets) {
    const MetricSet *first = sets->pdata[0];
    const MetricSet *last = sets->pdata[sets->len - 1];
    bool counts_finished =
        value_of(first, "major_collections") != value_of(last, "major_collections") ||
        value_of(first, "finished") == value_of(last, "finished");
    g_autoptr(GArray) idle = readings_create();
    uint64_t fewest_finished = UINT64_MAX;
    FOR_EACH (const MetricSet *, set, sets) {
        uint64_t finished = counts_finished ? value_of(set, "finished") : 0;
        readings_add(idle, set->time, value_of(set, "blocked") + finished);
        fewest_finished = MIN(fewest_finished, finished);
    }
    Trend trend = trend_of(idle);
    return (ThreadGrowth){value_of(first, "unfinished") + value_of(first, "finished"),
                          value_of(last, "unfinished") + value_of(last, "finished"),
                          value_of(last, "finished"), last->time - first->time,
                          (trend.is_steady && trend.growth >= LEAST_LEAKED) ||
                              has_grown_at_every_step(idle) ||
                              (fewest_finished >= CROWD && sets->len > 1)};
}

ThreadGrowth thread_growth_of(const Source *source) {
    g_autoptr(GHashTable) by_process =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    const GArray *metrics = source->recording->metrics;
    for (guint i = 0; i < metrics->len; i++) {
        MetricSet *set = &g_array_index(metrics, MetricSet, i);
        if (g_strcmp0(set->topic, "threads") != 0 || !set->process ||
            !selector_holds_time(source->selector, set->time) ||
            !selector_holds_process(source->selector, set->process))
            continue;
        if (!g_hash_table_contains(by_process, set->process))
            g_hash_table_insert(by_process, (void *)set->process, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(by_process, set->process), set);
    }
    ThreadGrowth worst = {0};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_process);
    for (const GPtrArray *sets; g_hash_table_iter_next(&iterator, NULL, (void **)&sets);) {
        ThreadGrowth growth = growth_of(sets);
        if (growth.is_leak != worst.is_leak ? growth.is_leak : growth.last > worst.last)
            worst = growth;
    }
    return worst;
}
