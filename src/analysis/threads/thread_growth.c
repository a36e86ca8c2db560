#include "analysis/threads/thread_growth.h"

#include "analysis/query/trend.h"

// A healthy server's threads come and go by the hundred.
#define LEAST_LEAKED 500
#define CROWD 10000

// Threads that are only runnable are a backlog of work, and no leak. Finished ones pile up in any
// busy program until a major collection frees them, so they count only if there was one, or if the
// program is too idle for their number to change.
static ThreadGrowth growth_in(const GPtrArray *sets) {
    const MetricSet *first = sets->pdata[0];
    const MetricSet *last = sets->pdata[sets->len - 1];
    bool counts_finished =
        metric_set_value(first, "major_collections") !=
            metric_set_value(last, "major_collections") ||
        metric_set_value(first, "finished") == metric_set_value(last, "finished");
    g_autoptr(GArray) idle = readings_create();
    uint64_t fewest_finished = UINT64_MAX;
    FOR_EACH (const MetricSet *, set, sets) {
        uint64_t finished = counts_finished ? metric_set_value(set, "finished") : 0;
        readings_add(idle, set->time, metric_set_value(set, "blocked") + finished);
        fewest_finished = MIN(fewest_finished, finished);
    }
    Trend trend = trend_of(idle);
    // Listing a crowd takes long, so there may be too few readings to fit a line to.
    bool crowd_grows =
        idle->len > 2 && trend.last.value >= CROWD && readings_always_rise(idle, LEAST_LEAKED);
    return (ThreadGrowth){metric_set_value(first, "unfinished") +
                              metric_set_value(first, "finished"),
                          metric_set_value(last, "unfinished") + metric_set_value(last, "finished"),
                          metric_set_value(last, "finished"), last->time - first->time,
                          (trend.is_steady && trend.growth >= LEAST_LEAKED) || crowd_grows ||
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
        ThreadGrowth growth = growth_in(sets);
        if (growth.is_leak != worst.is_leak ? growth.is_leak : growth.last > worst.last)
            worst = growth;
    }
    return worst;
}
