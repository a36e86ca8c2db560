#include "analysis/runtime/productivity.h"

#include "analysis/runtime/pauses.h"
#include "profile/runtime_totals.h"

typedef struct {
    const Selector *selector;
    GHashTable *timed; // the processes that keep their own clock
    Productivity sum;
} Counter;

static void count(void *context, const Sample *sample) {
    Counter *counter = context;
    if (!sample->process->runtime ||
        !selector_holds(counter->selector, sample->time, sample->process) ||
        g_hash_table_contains(counter->timed, sample->process))
        return;
    counter->sum.cpu_time += sample->weight;
    counter->sum.gc_time += sample->activity == ACTIVITY_GC ? sample->weight : 0;
}

Productivity productivity_of(const Source *source) {
    const GArray *all = source->recording->figures;
    g_autoptr(GHashTable) timed = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, all) {
        if (figures->values[FIGURE_GC_TIME] > 0)
            g_hash_table_add(timed, (void *)figures->process);
    }
    g_autoptr(GArray) timed_figures = g_array_new(false, false, sizeof(RuntimeFigures));
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, all) {
        if (g_hash_table_contains(timed, figures->process))
            g_array_append_vals(timed_figures, figures, 1);
    }
    RuntimeTotals runtime = runtime_totals_sum(all, source->selector);
    RuntimeTotals own = runtime_totals_sum(timed_figures, source->selector);
    Counter counter = {
        source->selector,
        timed,
        {.cpu_time = own.values[FIGURE_CPU_TIME], .gc_time = own.values[FIGURE_GC_TIME]}};
    Source cpu;
    bool has_samples = source_find_event(source, EVENT_CPU, &cpu);
    if (has_samples)
        recording_replay(cpu.recording, cpu.event, &(Sink){&counter, count});
    // Without samples, the processes that keep a clock cannot speak for the others.
    if (!has_samples && own.steps < runtime.steps)
        counter.sum = (Productivity){0};
    Productivity result = counter.sum;
    result.is_known = runtime.is_known && result.cpu_time > 0;
    // The thread that holds a collection up may use CPU time, but all the others stand still.
    result.stalled_time = MIN(pauses_stalled_time(source, NULL), runtime.duration);
    result.percent = (100 - MIN(percent_of(result.gc_time, result.cpu_time), 100)) *
                     (1 - percent_of(result.stalled_time, runtime.duration) / 100);
    return result;
}
