#include "events/figures.h"

#include "base/clock.h"
#include "process/procfs.h"
#include "rts/statistics.h"

#include <unistd.h>

void figures_flush(TrackedProcess *tracked, const Emitter *emitter) {
    if (!tracked->figures.process || tracked->figures_sent == tracked->figures.time)
        return;
    tracked->figures_sent = tracked->figures.time;
    emitter->sink.figures(emitter->sink.context, &tracked->figures);
}

static uint64_t cpu_time_of(pid_t pid) {
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

static uint64_t resident_bytes_of(pid_t pid) {
    auto_fd directory = procfs_open(pid);
    g_autofree char *sizes = procfs_read(directory, "statm", NULL);
    const char *second = sizes ? strchr(sizes, ' ') : NULL;
    return second ? g_ascii_strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void figures_poll(TrackedProcess *tracked, const Emitter *emitter, uint64_t interval,
                  bool from_start) {
    if (!emitter->sink.figures)
        return;
    uint64_t searched = tracked->next_runtime_search;
    const Runtime *runtime = tracked_runtime(tracked);
    Memory memory = tracked_memory(tracked);
    if (runtime && !tracked->statistics.address && searched != tracked->next_runtime_search)
        tracked->statistics.address = statistics_find(runtime, &memory);
    RuntimeFigures figures = {emitter_time(emitter, clock_now()), &tracked->sampled};
    figures.values[FIGURE_CPU_TIME] = cpu_time_of(tracked->process->pid);
    if (!runtime || !statistics_read(runtime, &memory, &tracked->statistics, &figures)) {
        figures_flush(tracked, emitter);
        return;
    }
    bool is_first = !tracked->figures.process;
    if (is_first && from_start)
        emitter->sink.figures(emitter->sink.context, &(RuntimeFigures){0, &tracked->sampled});
    bool is_due = is_first || figures.time - tracked->figures_sent >= interval;
    // Reading /proc costs more than all the rest, so it is done only for figures that are sent.
    figures.values[FIGURE_RESIDENT_BYTES] = is_due ? resident_bytes_of(tracked->process->pid)
                                                   : tracked->figures.values[FIGURE_RESIDENT_BYTES];
    tracked->figures = figures;
    if (is_due)
        figures_flush(tracked, emitter);
}
