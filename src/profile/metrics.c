#include "profile/metrics.h"

static void metric_clear(void *pointer) {
    Metric *metric = pointer;
    text_unref(metric->name);
    text_unref(metric->text);
}

MetricSet metric_set_make(const char *topic, const SampledProcess *process, uint64_t time) {
    MetricSet set = {time, process, text_new(topic), ARRAY_OF(Metric, metric_clear)};
    return set;
}

void metric_set_clear(MetricSet *set) {
    text_replace(&set->topic, NULL);
    g_clear_pointer(&set->rows, g_array_unref);
}

void metric_set_add(MetricSet *set, const char *name, uint64_t value, const char *text) {
    Metric metric = {text_new(name), value, text_new(text)};
    g_array_append_val(set->rows, metric);
}

const Metric *metric_set_find(const MetricSet *set, const char *name) {
    FOR_EACH_ELEMENT (const Metric, metric, set->rows) {
        if (g_strcmp0(metric->name, name) == 0)
            return metric;
    }
    return NULL;
}

uint64_t metric_set_value(const MetricSet *set, const char *name) {
    const Metric *metric = set ? metric_set_find(set, name) : NULL;
    return metric ? metric->value : 0;
}

Text metric_set_text(const MetricSet *set, const char *name) {
    const Metric *metric = set ? metric_set_find(set, name) : NULL;
    return metric ? metric->text : NULL;
}

uint64_t metric_set_sum(const MetricSet *set) {
    uint64_t sum = 0;
    FOR_EACH_ELEMENT (const Metric, row, set->rows)
        sum += row->value;
    return sum;
}

MetricSet metric_set_share(const MetricSet *set, const SampledProcess *process) {
    return (MetricSet){set->time, process, text_ref(set->topic), g_array_ref(set->rows)};
}

GArray *metric_sets_create(void) {
    return ARRAY_OF(MetricSet, (GDestroyNotify)metric_set_clear);
}
