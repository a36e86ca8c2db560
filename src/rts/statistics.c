#include "rts/statistics.h"

#include "rts/layout.h"

// The start of RTSStats, in RtsAPI.h, which is the same from GHC 8.10 on.
typedef struct {
    uint32_t collections;
    uint32_t major_collections;
    uint64_t allocated_bytes;
    uint64_t peak_live_bytes;
    uint64_t other_peaks[3];
    uint64_t peak_heap_bytes;
    uint64_t cumulative_live_bytes;
    uint64_t copied_bytes;
    uint64_t parallel_copying[3];
    uint64_t other_times[4];
    uint64_t gc_cpu_time;
    uint64_t further_times[3];
    struct {
        uint32_t generation;
        uint32_t threads;
        uint64_t allocated_bytes;
        uint64_t live_bytes;
        uint64_t other_sizes[3];
        uint64_t heap_bytes;
    } latest;
} RuntimeStatistics;

// The program runs on while we look, so its counts are bracketed.
uint64_t statistics_find(const Runtime *runtime, const Memory *memory) {
    uint64_t fewest = runtime_all_collections(runtime, memory);
    if (fewest == 0)
        return 0;
    g_autoptr(GArray) words = runtime_file_read_variables(&runtime->file, memory);
    uint64_t most = runtime_all_collections(runtime, memory);
    uint64_t allocated = runtime_allocated_bytes(runtime, memory);
    for (guint i = 0; i + sizeof(RuntimeStatistics) / WORD <= words->len; i++) {
        RuntimeStatistics at;
        memcpy(&at, &g_array_index(words, uint64_t, i), sizeof at);
        if (at.collections >= MAX(fewest - 1, 1) && at.collections <= most &&
            at.major_collections <= at.collections && at.allocated_bytes > 0 &&
            at.allocated_bytes <= allocated && at.latest.allocated_bytes <= at.allocated_bytes &&
            at.latest.generation < runtime->generation_count && at.latest.heap_bytes > 0 &&
            at.latest.heap_bytes % MIB == 0 && at.peak_heap_bytes % MIB == 0 &&
            at.peak_heap_bytes > 0)
            return (runtime->file.variables.end & -(uint64_t)WORD) -
                   (uint64_t)(words->len - i) * WORD;
    }
    return 0;
}

bool statistics_read(const Runtime *runtime, const Memory *memory, uint64_t statistics,
                     RuntimeFigures *out) {
    RuntimeStatistics kept = {0};
    if (statistics && !memory_read(memory, statistics, &kept, sizeof kept))
        return false;
    out->values[FIGURE_ALLOCATED_BYTES] = runtime_allocated_bytes(runtime, memory);
    out->values[FIGURE_COPIED_BYTES] = kept.copied_bytes;
    out->values[FIGURE_GC_TIME] = kept.gc_cpu_time;
    out->values[FIGURE_HEAP_BYTES] = kept.latest.heap_bytes;
    out->values[FIGURE_LIVE_BYTES] = kept.latest.live_bytes;
    out->values[FIGURE_PEAK_HEAP_BYTES] = kept.peak_heap_bytes;
    out->values[FIGURE_PEAK_LIVE_BYTES] = kept.peak_live_bytes;
    out->generation_count = runtime->generation_count;
    for (uint32_t i = 0; i < runtime->generation_count; i++)
        out->collections[i] = runtime_collections(runtime, memory, i);
    return runtime_is_alive(runtime, memory);
}
