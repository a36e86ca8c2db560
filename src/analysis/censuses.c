#include "analysis/censuses.h"

#include "profile/heap_topics.h"

typedef struct {
    const Selector *selector;
    HeapHistory *history;
} Gathering;

static bool holds(const Selector *selector, uint64_t time, const SampledProcess *process) {
    return selector_holds_time(selector, time) && selector_holds_process(selector, process);
}

static void add_sample(void *context, const Sample *sample) {
    const Gathering *gathering = context;
    if (holds(gathering->selector, sample->time, sample->process))
        heap_history_add_sample(gathering->history, sample);
}

HeapHistory *censuses_of(const Source *source) {
    HeapHistory *history = heap_history_create();
    Source heap;
    if (!source_find_event(source, HEAP_EVENT, &heap))
        return history;
    const GArray *metrics = source->recording->metrics;
    for (guint i = 0; i < metrics->len; i++) {
        const MetricSet *set = &g_array_index(metrics, MetricSet, i);
        if (holds(source->selector, set->time, set->process))
            heap_history_add_metrics(history, set);
    }
    recording_replay(heap.recording, heap.event,
                     &(Sink){&(Gathering){source->selector, history}, add_sample});
    return history;
}
