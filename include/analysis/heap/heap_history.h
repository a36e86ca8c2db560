// What the censuses of a recording say over time: what grows, how fast, and who holds it.
#pragma once

#include "analysis/query/trend.h"
#include "profile/sample.h"

#define FEWEST_TELLING_CENSUSES TREND_READINGS

typedef struct HeapHistory HeapHistory;

typedef struct {
    char *name;
    Growth bytes;
    char *holder; // the path to it that grew most, as "root > ... > name"; or NULL
} BandTrend;

typedef struct {
    uint32_t process_id;
    uint32_t pid;
    size_t censuses;
    size_t short_censuses; // that may be short, and are left out of the figures unless all may be
    uint64_t first_time;
    Growth live;
    Growth rise; // the same; or with `has_shrunk`, up to where it began to shrink
    Growth foreign;
    Growth pinned_waste;
    Growth sliced_buffers;
    Growth call_stacks;
    Growth threads;
    GArray *bands;    // of BandTrend: those that rose during `rise`, fastest first
    MetricSet latest; // the topics HEAP_TOPIC and HEAP_THREADS_TOPIC of the last census
    MetricSet latest_threads;
    uint64_t longest_pause;
    bool has_shrunk; // after it grew
} HeapTrend;

// Whether it has enough whole censuses to tell steady growth from a passing rise.
static inline bool heap_trend_can_tell(const HeapTrend *trend) {
    return trend->censuses - trend->short_censuses >= FEWEST_TELLING_CENSUSES;
}

HeapHistory *heap_history_create(void);
void heap_history_destroy(HeapHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapHistory, heap_history_destroy)

// Takes any set, and keeps those of censuses. Each process's must come in order of time.
void heap_history_add_metrics(HeapHistory *history, const MetricSet *metrics);
// For the samples of the heap event, of all censuses, in order of time.
void heap_history_add_sample(HeapHistory *history, const Sample *sample);
// Of HeapTrend, one for each process, largest heap first.
GPtrArray *heap_history_trends(const HeapHistory *history);
