// Named values that an event reports beside its samples, such as the bands of a heap census or the
// runtime's settings. docs/format.md lists the topics.
#pragma once

#include "base/containers.h"
#include "base/text.h"

typedef struct SampledProcess SampledProcess;

typedef struct {
    Text name;
    uint64_t value;
    Text text; // may be NULL
} Metric;

// All the metrics of one topic, for one process at one moment.
typedef struct {
    uint64_t time; // since the recording began
    const SampledProcess *process;
    Text topic;
    GArray *rows; // of Metric
} MetricSet;

// Says that the process has ended. Each of its rows is there only if it applies.
#define TOPIC_EXIT "exit"
#define METRIC_KILLED "killed" // by a signal
#define METRIC_SIGNAL "signal"
#define METRIC_STATUS "status"
#define METRIC_OUT_OF_MEMORY "out_of_memory" // and so the kernel killed it
#define METRIC_UNCOUNTED "uncounted"         // before its runtime's totals could be read

// Says that -e live has given up on the process. Its row has the event's name, and the reason as
// text.
#define TOPIC_FOLLOWING_ENDED "following-ended"
// Says that -e live:NAME follows only one object in so many. Its row has the event's name.
#define TOPIC_FOLLOWING_THINNED "following-thinned"

// Counts of a process's Haskell threads. This one adds up their number times the time that it held.
#define TOPIC_THREADS "threads"
#define METRIC_THREAD_TIME "thread_nanoseconds"

// A CPU quota, and how often and how long it has been used up since its cgroup was made.
#define TOPIC_THROTTLING "throttling"
#define METRIC_QUOTA "quota_nanoseconds"
#define METRIC_QUOTA_PERIOD "period_nanoseconds"
#define METRIC_THROTTLED_PERIODS "throttled_periods"
#define METRIC_THROTTLED_TIME "throttled_nanoseconds"

// How much a process uses of what is limited. The memory is that of the cgroup with least to spare,
// and is there only under a limit.
#define TOPIC_USAGE "usage"
#define METRIC_MEMORY_USED "memory_bytes"
#define METRIC_MEMORY_LIMIT "memory_limit_bytes"
#define METRIC_DESCRIPTORS "descriptors" // its text says what most are, if there are many
#define METRIC_DESCRIPTOR_LIMIT "descriptor_limit"
#define DESCRIPTORS_OF_CLIENTS "connections of clients"

MetricSet metric_set_make(const char *topic, const SampledProcess *process, uint64_t time);
void metric_set_clear(MetricSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MetricSet, metric_set_clear)

// `text` may be NULL.
void metric_set_add(MetricSet *set, const char *name, uint64_t value, const char *text);
// NULL if there is none of that name.
const Metric *metric_set_find(const MetricSet *set, const char *name);
// 0 if `set` is NULL or has no such row.
uint64_t metric_set_value(const MetricSet *set, const char *name);
// NULL likewise, or if the row has no text.
Text metric_set_text(const MetricSet *set, const char *name);
uint64_t metric_set_sum(const MetricSet *set);
// Shares the rows, which must not change any more.
MetricSet metric_set_share(const MetricSet *set, const SampledProcess *process);
// An array of MetricSet that clears its elements.
GArray *metric_sets_create(void);
