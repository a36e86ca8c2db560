// The figures of a census in words, from its topics HEAP_TOPIC and HEAP_THREADS_TOPIC.
#pragma once

#include "profile/metrics.h"

#include <jansson.h>

// "paused for 1.2 ms (short pause); followed every pointer"
char *heap_figures_describe_pause(const MetricSet *figures);
// A line for each thing that deserves attention, starting with a census that may be short.
void heap_figures_print_warnings(const MetricSet *figures, const MetricSet *threads);
// Where the resident memory is, and what the threads do.
void heap_figures_print_memory(const MetricSet *figures, const MetricSet *threads);
// An object with a field for each figure, and `threads`.
json_t *heap_figures_json(const MetricSet *figures, const MetricSet *threads);
