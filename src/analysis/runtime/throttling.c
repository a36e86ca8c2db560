#include "analysis/runtime/throttling.h"

static uint64_t growth(const MetricSet *first, const MetricSet *last, const char *name) {
    uint64_t later = metric_set_value(last, name);
    return later - MIN(later, metric_set_value(first, name));
}

Throttling throttling_of(const Source *source) {
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (MetricSet, set, source->recording->metrics) {
        if (g_strcmp0(set->topic, TOPIC_THROTTLING) != 0 ||
            !selector_holds_process(source->selector, set->process))
            continue;
        // The readings around the selected time count too, so that a short one has two.
        Interval extent = selector_extent(source->selector, UINT64_MAX);
        const MetricSet *last = g_hash_table_lookup(lasts, set->process);
        if (!last || set->time <= extent.start)
            g_hash_table_insert(firsts, (void *)set->process, set);
        if (!last || last->time < extent.end)
            g_hash_table_insert(lasts, (void *)set->process, set);
    }
    Throttling most = {0};
    FOR_EACH_VALUE (const MetricSet *, last, lasts) {
        const MetricSet *first = g_hash_table_lookup(firsts, last->process);
        Throttling own = {metric_set_value(last, METRIC_QUOTA),
                          metric_set_value(last, METRIC_QUOTA_PERIOD)};
        uint64_t watched = last->time - MIN(first->time, last->time);
        // The kernel adds the time up over CPUs, so the periods that it fell in are a bound.
        own.time = MIN(growth(first, last, METRIC_THROTTLED_TIME),
                       MIN(growth(first, last, METRIC_THROTTLED_PERIODS) * own.period, watched));
        own.share = percent_of(own.time, watched) / 100;
        if (own.period && (!most.quota || own.time > most.time))
            most = own;
    }
    return most;
}

// Any wait may take in the rest of one period, and a cgroup that has overdrawn its quota sits out
// the next ones too. One that is throttled for most of its time takes that much longer for
// anything.
bool throttling_explains(const Throttling *throttling, uint64_t wait) {
    return throttling->time > 0 && (wait < 2 * throttling->period + LONG_WAIT ||
                                    (double)wait * (1 - MIN(throttling->share, 0.99)) < LONG_WAIT);
}
