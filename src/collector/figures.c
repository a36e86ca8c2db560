#include "collector/figures.h"

#include "base/clock.h"
#include "rts/statistics.h"

void figures_flush(Subject *subject, const Outlet *outlet) {
    if (!subject->figures.process || subject->figures_sent == subject->figures.time)
        return;
    subject->figures_sent = subject->figures.time;
    outlet->sink.figures(outlet->sink.context, &subject->figures);
}

static uint64_t cpu_time_of(pid_t pid) {
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

void figures_poll(Subject *subject, const Outlet *outlet, uint64_t interval, bool from_start) {
    if (!outlet->sink.figures)
        return;
    uint64_t searched = subject->next_heap_search;
    const Heap *heap = subject_heap(subject);
    Memory memory = subject_memory(subject);
    if (heap && !subject->statistics && searched != subject->next_heap_search)
        subject->statistics = statistics_find(heap, &memory);
    RuntimeFigures figures = {outlet_time(outlet, clock_now()), &subject->sampled};
    figures.values[FIGURE_CPU_TIME] = cpu_time_of(subject->process->pid);
    if (!heap || !statistics_read(heap, &memory, subject->statistics, &figures)) {
        figures_flush(subject, outlet);
        return;
    }
    bool is_first = !subject->figures.process;
    if (is_first && from_start)
        outlet->sink.figures(outlet->sink.context, &(RuntimeFigures){0, &subject->sampled});
    subject->figures = figures;
    if (is_first || figures.time - subject->figures_sent >= interval)
        figures_flush(subject, outlet);
}
