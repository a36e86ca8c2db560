#include "events/alloc/allocation_counts.h"

#include "capture/bpf_sampler.h"
#include "process/procfs.h"

#include "code_hints.h"
#include "sampler.skel.h"

#include <bpf/bpf.h>

static int map_of(const Sampler *sampler) {
    return bpf_map__fd(bpf_sampler_program(sampler_backend(sampler))->maps.allocation_tallies);
}

bool allocation_counts_find_points(const EventSetup *setup, const GPtrArray *files, GArray *points,
                                   GError **error) {
    static const RuntimePoint wanted[] = {
        {"stat_startGC", PROBE_NURSERY_FULL, BREAK_IN_C},
        {"stat_endGC", PROBE_NURSERY_EMPTY, BREAK_IN_C},
        {0},
    };
    return probe_points_add_runtime(points, setup->emitter->builder.symbolizer, files, wanted,
                                    error);
}

void allocation_counts_start(const Sampler *sampler, pid_t pid) {
    bpf_map_update_elem(map_of(sampler), &pid, &(AllocationTally){0}, BPF_ANY);
}

AllocationCounts allocation_counts_read(const Sampler *sampler, pid_t pid) {
    AllocationTally tally;
    if (bpf_map_lookup_elem(map_of(sampler), &pid, &tally) != 0 || !tally.counts.time)
        return (AllocationCounts){0};
    tally.counts.time += (uint64_t)kernel_clock_offset();
    return tally.counts;
}
