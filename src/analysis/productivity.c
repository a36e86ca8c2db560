#include "analysis/productivity.h"

#include "analysis/pauses.h"
#include "profile/runtime_totals.h"

typedef struct {
    const Selector *selector;
    Productivity sampled;
} Counter;

static void count(void *context, const Sample *sample) {
    Counter *counter = context;
    if (!sample->process->runtime || !selector_holds_time(counter->selector, sample->time) ||
        !selector_holds_process(counter->selector, sample->process))
        return;
    counter->sampled.cpu_time += sample->weight;
    counter->sampled.gc_time += sample->activity == ACTIVITY_GC ? sample->weight : 0;
}

Productivity productivity_of(const Source *source) {
    RuntimeTotals runtime = runtime_totals_sum(source->recording->figures, source->selector);
    Counter counter = {source->selector};
    Source cpu;
    if (source_find_event(source, "cpu", &cpu))
        recording_replay(cpu.recording, cpu.event, &(Sink){&counter, count});
    Productivity result = counter.sampled;
    if (runtime.values[FIGURE_GC_TIME] > 0) {
        result.cpu_time = runtime.values[FIGURE_CPU_TIME];
        result.gc_time = runtime.values[FIGURE_GC_TIME];
    }
    result.is_known = runtime.is_known && result.cpu_time > 0;
    // The thread that holds a collection up may use CPU time, but all the others stand still.
    result.stalled_time = MIN(pauses_stalled_time(source, NULL), runtime.duration);
    result.percent = (100 - MIN(percent_of(result.gc_time, result.cpu_time), 100)) *
                     (1 - percent_of(result.stalled_time, runtime.duration) / 100);
    return result;
}
