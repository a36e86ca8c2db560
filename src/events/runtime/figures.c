#include "events/runtime/figures.h"

#include "base/clock.h"
#include "code/static_data.h"
#include "process/procfs.h"
#include "rts/live/statistics.h"

#include <unistd.h>

#define LONGEST_SEARCH_INTERVAL (5 * SECOND)

void figures_flush(TrackedProcess *tracked, const Emitter *emitter) {
    if (!tracked->figures.process || tracked->figures_sent == tracked->figures.time)
        return;
    tracked->figures_sent = tracked->figures.time;
    emitter_send_figures(emitter, &tracked->figures);
}

static uint64_t own_part(const TrackedProcess *tracked, uint64_t cpu_time) {
    return cpu_time - MIN(tracked->cpu_time_before, cpu_time);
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

static void send_zeroes(const TrackedProcess *tracked, const Emitter *emitter) {
    emitter_send_figures(
        emitter,
        &(RuntimeFigures){emitter_time(emitter, tracked->process->started), &tracked->sampled});
}

// The search reads all the runtime's variables, so it is repeated ever more rarely.
static void seek_statistics(TrackedProcess *tracked, const Runtime *runtime, const Memory *memory) {
    if (tracked->statistics.address || !pace_begin(&tracked->statistics_search))
        return;
    tracked->statistics.address = statistics_find(runtime, memory);
    uint64_t pause = MIN((clock_now() - tracked->first_seen) / 4, LONGEST_SEARCH_INTERVAL);
    pace_end(&tracked->statistics_search, 0, pause, pause);
}

// The runtime's variables, as far as a SNAPSHOT_FORK or SNAPSHOT_EXIT has them.
typedef struct {
    SnapshotView view;
    Memory memory;
    RuntimeFile file;
} Variables;

static void variables_load(Variables *out, const TrackedProcess *tracked,
                           const Snapshot *snapshot) {
    snapshot_view_load(&out->view, snapshot);
    out->memory = snapshot_view_memory(&out->view);
    out->file = tracked->runtime_file;
    Extent *extent = &out->file.variables;
    uint64_t copied = snapshot_region(snapshot, REGION_MEMORY).address;
    extent->start = CLAMP(extent->start, copied, copied + EXIT_COPY_BYTES);
    extent->end = CLAMP(extent->end, extent->start, copied + EXIT_COPY_BYTES);
}

static void variables_clear(Variables *variables) {
    snapshot_view_clear(&variables->view);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Variables, variables_clear)

// The bytes of the capability that is among them. 0 if none is, or if its page could not be read.
static uint64_t static_count(const TrackedProcess *tracked, const Variables *copy) {
    StaticData *files = static_data_create(tracked->map);
    Memory code = static_data_memory(files);
    uint64_t capability = runtime_static_capability(&copy->file, &copy->memory, &code);
    static_data_destroy(files);
    uint64_t counter = capability + copy->file.layout.capability_allocated;
    return capability ? WORD * memory_field(&copy->memory, counter, WORD) : 0;
}

void figures_inherit(TrackedProcess *tracked, const Snapshot *snapshot) {
    if (!tracked->sampled.runtime)
        return;
    g_auto(Variables) copy = {0};
    variables_load(&copy, tracked, snapshot);
    uint64_t bytes = static_count(tracked, &copy);
    if (bytes == 0)
        return;
    tracked->statistics.inherited_bytes = bytes;
    tracked->statistics.lacks_inheritance = false;
}

void figures_finish(TrackedProcess *tracked, const Emitter *emitter, const Snapshot *snapshot) {
    tracked->has_ended = true;
    tracked->was_killed |= (snapshot->flags & SNAPSHOT_KILLED) != 0;
    tracked->exit_time = snapshot->time;
    tracked->cpu_time_at_exec = snapshot->flags & SNAPSHOT_EXECS ? snapshot->weight : 0;
    if (!tracked->sampled.runtime)
        return;
    g_auto(Variables) copy = {0};
    variables_load(&copy, tracked, snapshot);
    RuntimeFigures figures = tracked->figures;
    Statistics *statistics = &tracked->statistics;
    statistics_read_final(&copy.file, &copy.memory, statistics, &figures);
    // The statistics are as of the last collection, and a process may end without making one.
    uint64_t *allocated = &figures.values[FIGURE_ALLOCATED_BYTES];
    uint64_t bytes = statistics->lacks_inheritance ? 0 : static_count(tracked, &copy);
    *allocated = MAX(*allocated, bytes - MIN(bytes, statistics->inherited_bytes));
    tracked->allocated_at_exit = *allocated;
    if (!(figures.process || *allocated) || !emitter->sink.figures)
        return;
    if (!figures.process && emitter_sees_start(emitter, tracked))
        send_zeroes(tracked, emitter);
    figures.process = &tracked->sampled;
    figures.time = MAX(emitter_time(emitter, snapshot->time), figures.time + 1);
    figures.values[FIGURE_CPU_TIME] =
        MAX(figures.values[FIGURE_CPU_TIME], own_part(tracked, snapshot->weight));
    tracked->figures = figures;
    figures_flush(tracked, emitter);
}

void figures_poll(TrackedProcess *tracked, const Emitter *emitter, uint64_t interval) {
    if (!emitter->sink.figures)
        return;

    const Runtime *runtime = tracked_runtime(tracked);
    Memory memory = tracked_memory(tracked);
    if (runtime)
        seek_statistics(tracked, runtime, &memory);
    RuntimeFigures figures = {emitter_time(emitter, clock_now()), &tracked->sampled};
    figures.values[FIGURE_CPU_TIME] = own_part(tracked, cpu_time_of(tracked->process->pid));
    if (!runtime || !statistics_read(runtime, &memory, &tracked->statistics, &figures)) {
        figures_flush(tracked, emitter);
        return;
    }
    bool is_first = !tracked->figures.process;
    if (is_first && emitter_sees_start(emitter, tracked))
        send_zeroes(tracked, emitter);
    bool is_due = is_first || figures.time - tracked->figures_sent >= interval;
    // Reading /proc costs more than all the rest, so it is done only for figures that are sent.
    figures.values[FIGURE_RESIDENT_BYTES] = is_due ? resident_bytes_of(tracked->process->pid)
                                                   : tracked->figures.values[FIGURE_RESIDENT_BYTES];
    tracked->figures = figures;
    if (is_due)
        figures_flush(tracked, emitter);
}
