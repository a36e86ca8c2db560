// Prints a recording's metrics, one on each line: topic, name, and text or value.
#include "eventlog/recording.h"

#include <stdio.h>

int main(int count, char **arguments) {
    g_autoptr(Recording) recording = count == 2 ? recording_open(arguments[1], NULL) : NULL;
    for (guint i = 0; recording && i < recording->metrics->len; i++) {
        const MetricSet *set = &g_array_index(recording->metrics, MetricSet, i);
        for (guint row = 0; row < set->rows->len; row++) {
            const Metric *metric = &g_array_index(set->rows, Metric, row);
            if (metric->text)
                printf("%s %s %s\n", set->topic, metric->name, metric->text);
            else
                printf("%s %s %" PRIu64 "\n", set->topic, metric->name, metric->value);
        }
    }
    return !recording;
}
