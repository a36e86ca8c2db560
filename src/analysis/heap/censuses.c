#include "analysis/heap/censuses.h"

typedef struct {
    const Selector *selector;
    HeapHistory *history;
    GHashTable *ends; // by process, the time of the census that --at chose
} Gathering;

static bool holds(const Gathering *gathering, uint64_t time, const SampledProcess *process) {
    void *end;
    return selector_holds(gathering->selector, time, process) &&
           (!g_hash_table_lookup_extended(gathering->ends, process, NULL, &end) ||
            time <= GPOINTER_TO_SIZE(end));
}

static void note_end(void *ends, const Sample *sample, const ShownStack *stack, size_t root_count) {
    g_hash_table_insert(ends, (void *)sample->process, as_key(sample->time));
}

static void add_sample(void *context, const Sample *sample) {
    const Gathering *gathering = context;
    if (holds(gathering, sample->time, sample->process))
        heap_history_add_sample(gathering->history, sample);
}

GPtrArray *heap_trends_of(const Source *source) {
    g_autoptr(HeapHistory) history = heap_history_create();
    Source heap;
    if (!source_find_event(source, HEAP_EVENT, &heap))
        return heap_history_trends(history);
    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    if (source->has_census_time)
        source_replay(&heap, (StackConsumer){ends, note_end});
    Gathering gathering = {source->selector, history, ends};
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics) {
        if (holds(&gathering, set->time, set->process))
            heap_history_add_metrics(history, set);
    }
    if (!heap.recording->has_own_censuses)
        recording_replay(heap.recording, heap.event, &(Sink){&gathering, add_sample});
    return heap_history_trends(history);
}
