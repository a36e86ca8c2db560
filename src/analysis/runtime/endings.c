#include "analysis/runtime/endings.h"

#include "profile/amounts.h"

#define STATUS_HEAP_EXHAUSTED 251 // EXIT_HEAPOVERFLOW, in the runtime's Rts.h

static int value_of(const MetricSet *set, const char *name) {
    const Metric *metric = metric_set_find(set, name);
    return metric ? (int)MIN(metric->value, UINT8_MAX) : ENDING_UNKNOWN;
}

static int compare_endings(const void *left, const void *right) {
    const Ending *a = left;
    const Ending *b = right;
    int order = COMPARE(ending_lacked_memory(b), ending_lacked_memory(a));
    order = order ? order : COMPARE(ending_is_abnormal(b), ending_is_abnormal(a));
    return order ? order : COMPARE(a->time, b->time);
}

Ending ending_of(const MetricSet *set) {
    return (Ending){set->process,
                    set->time,
                    metric_set_value(set, METRIC_KILLED),
                    metric_set_value(set, METRIC_OUT_OF_MEMORY),
                    value_of(set, METRIC_STATUS),
                    value_of(set, METRIC_SIGNAL)};
}

GArray *endings_of(const Source *source) {
    GArray *endings = ARRAY_OF(Ending, NULL);
    g_autoptr(GArray) sets = source_metrics(source, TOPIC_EXIT);
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        Ending ending = ending_of(set);
        if (set->process)
            g_array_append_val(endings, ending);
    }
    g_array_sort(endings, compare_endings);
    return endings;
}

bool ending_is_abnormal(const Ending *ending) {
    return ending->was_killed || ending->status > 0;
}

bool ending_lacked_memory(const Ending *ending) {
    return ending->is_out_of_memory || ending->status == STATUS_HEAP_EXHAUSTED;
}

static char *describe_manner(const Ending *ending) {
    const char *signal = sigabbrev_np(ending->signal);
    if (ending->is_out_of_memory)
        return g_strdup("ran out of memory, and the kernel killed it");
    if (ending->was_killed)
        return g_strconcat("was killed by ", signal ? "SIG" : "a signal", signal, NULL);
    if (ending->status == ENDING_UNKNOWN)
        return g_strdup("ended");
    return g_strdup_printf("exited with status %d%s", ending->status,
                           ending_lacked_memory(ending) ? " (heap exhausted)" : "");
}

char *ending_describe(const Ending *ending) {
    g_auto(Text) title = sampled_process_title(ending->process);
    g_autofree char *manner = describe_manner(ending);
    return g_strdup_printf("%s %s at %s.", title, manner, spell_time(ending->time).text);
}
