// What stands out in one census of a heap, or makes it doubtful.
#pragma once

#include "profile/metrics.h"

// Sentences, from its topics HEAP_TOPIC and HEAP_THREADS_TOPIC.
GPtrArray *census_warnings(const MetricSet *figures, const MetricSet *threads);
