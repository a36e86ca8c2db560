#include "collector/placement.h"

#include "base/clock.h"
#include "process/procfs.h"

#include <unistd.h>

#define UPDATE_INTERVAL (300 * MILLISECOND)
// A CPU is the target's if that has run there for one part in this many of the time.
#define BUSY_ONE_IN 4

void placement_init(CpuPlacement *placement) {
    *placement = (CpuPlacement){.since = clock_now()};
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->current = placement->allowed;
}

void placement_note(CpuPlacement *placement, uint32_t cpu, uint64_t time) {
    if (cpu < CPU_SETSIZE)
        placement->busy_time[cpu] += time;
}

static void move_threads(CpuPlacement *placement, const cpu_set_t *cpus) {
    if (CPU_EQUAL(cpus, &placement->current))
        return;
    placement->current = *cpus;
    auto_fd directory = procfs_open(getpid());
    g_autoptr(GArray) threads = procfs_list_threads(directory);
    for (guint i = 0; i < threads->len; i++)
        sched_setaffinity(g_array_index(threads, ProcEntry, i).id, sizeof *cpus, cpus);
}

void placement_update(CpuPlacement *placement) {
    uint64_t elapsed = clock_now() - placement->since;
    if (elapsed < UPDATE_INTERVAL)
        return;
    cpu_set_t free = placement->allowed;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (placement->busy_time[cpu] * BUSY_ONE_IN > elapsed)
            CPU_CLR(cpu, &free);
        placement->busy_time[cpu] = 0;
    }
    placement->since += elapsed;
    move_threads(placement, CPU_COUNT(&free) > 0 ? &free : &placement->allowed);
}

void placement_release(CpuPlacement *placement) {
    move_threads(placement, &placement->allowed);
}
