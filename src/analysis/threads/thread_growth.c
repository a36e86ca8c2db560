#include "analysis/threads/thread_growth.h"

#include "analysis/query/trend.h"
#include "base/clock.h"

// A healthy server's threads come and go by the hundred.
#define LEAST_LEAKED 500
#define CROWD 10000
#define LONGEST_SHUTDOWN SECOND

// A program that ends wakes or kills all its threads, leaked or not. So the counts from the first
// fall in its last moments say nothing of how it ran.
static void leave_out_shutdown(GArray *sets, const GArray *exits) {
    const MetricSet *all = (const MetricSet *)sets->data;
    FOR_EACH_ELEMENT (const MetricSet, exit, exits) {
        for (guint i = 1; i < sets->len && exit->process == all->process; i++) {
            if (all[i].time + LONGEST_SHUTDOWN > exit->time &&
                metric_set_value(&all[i], "blocked") < metric_set_value(&all[i - 1], "blocked"))
                g_array_set_size(sets, i);
        }
    }
}

// Listing a crowd takes long, and major collections are rare, so there may be too few readings for
// the usual rule.
static bool piles_up(const GArray *readings) {
    Growth growth = growth_of(readings);
    return (growth.is_growing && growth_rise(growth) >= LEAST_LEAKED) ||
           (readings->len > 2 && growth.end.value >= CROWD &&
            readings_always_rise(readings, LEAST_LEAKED));
}

// Threads that are only runnable are a backlog of work, and no leak. Finished ones pile up in any
// busy program until a major collection frees them, so they count only just after one, or if the
// program is too idle for their number to change.
static ThreadGrowth growth_in(const GArray *sets) {
    const MetricSet *first = &g_array_index(sets, MetricSet, 0);
    const MetricSet *last = first + sets->len - 1;
    g_autoptr(GArray) blocked = readings_create();
    g_autoptr(GArray) kept = readings_create();
    uint64_t fewest_finished = UINT64_MAX;
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        uint64_t finished = metric_set_value(set, "finished");
        readings_add(blocked, set->time, metric_set_value(set, "blocked"));
        if (set > first && metric_set_value(set, "major_collections") !=
                               metric_set_value(set - 1, "major_collections"))
            readings_add(kept, set->time, finished);
        fewest_finished = MIN(fewest_finished, finished);
    }
    bool counts_finished =
        kept->len > 0 || metric_set_value(first, "finished") == metric_set_value(last, "finished");
    return (ThreadGrowth){metric_set_value(first, "unfinished") +
                              metric_set_value(first, "finished"),
                          metric_set_value(last, "unfinished") + metric_set_value(last, "finished"),
                          metric_set_value(last, "finished"), last->time - first->time,
                          piles_up(blocked) || piles_up(kept) ||
                              (counts_finished && fewest_finished >= CROWD && sets->len > 1)};
}

ThreadGrowth thread_growth_of(const Source *source) {
    g_autoptr(GHashTable) by_process = groups_create();
    g_autoptr(GArray) all = source_metrics(source, TOPIC_THREADS);
    FOR_EACH_ELEMENT (const MetricSet, set, all)
        g_array_append_vals(groups_at(by_process, set->process, sizeof *set), set, 1);
    g_autoptr(GArray) exits = source_metrics(source, TOPIC_EXIT);
    ThreadGrowth worst = {0};
    uint32_t worst_id = 0;
    FOR_EACH_VALUE (GArray *, sets, by_process) {
        leave_out_shutdown(sets, exits);
        ThreadGrowth growth = growth_in(sets);
        int order = COMPARE(growth.is_leak, worst.is_leak);
        order = order ? order : COMPARE(growth.last, worst.last);
        // The table's order differs from run to run, so of equal ones the first process wins.
        uint32_t id = g_array_index(sets, MetricSet, 0).process->id;
        if (order > 0 || (order == 0 && id < worst_id)) {
            worst_id = id;
            worst = growth;
        }
    }
    return worst;
}
