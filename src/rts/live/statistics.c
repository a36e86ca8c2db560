#include "rts/live/statistics.h"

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

// What the statistics that we seek must lie between.
typedef struct {
    uint64_t fewest_collections;
    uint64_t most_collections;
    uint64_t least_allocated;
    uint64_t most_allocated;
    uint32_t generations;
} Bounds;

static bool fits(const RuntimeStatistics *at, const Bounds *bounds) {
    return at->collections >= MAX(bounds->fewest_collections, 1) &&
           at->collections <= bounds->most_collections &&
           at->major_collections <= at->collections &&
           at->allocated_bytes > bounds->least_allocated &&
           at->allocated_bytes <= bounds->most_allocated &&
           at->latest.allocated_bytes <= at->allocated_bytes &&
           at->peak_live_bytes <= at->cumulative_live_bytes &&
           at->latest.generation < bounds->generations && at->latest.heap_bytes > 0 &&
           at->latest.heap_bytes % MIB == 0 && at->peak_heap_bytes % MIB == 0 &&
           at->peak_heap_bytes > 0;
}

static uint64_t search(const RuntimeFile *file, const GArray *words, const Bounds *bounds) {
    for (guint i = 0; i + sizeof(RuntimeStatistics) / WORD <= words->len; i++) {
        RuntimeStatistics at;
        memcpy(&at, &g_array_index(words, uint64_t, i), sizeof at);
        if (fits(&at, bounds))
            return runtime_variable_address(file, words, i);
    }
    return 0;
}

void statistics_note_inheritance(const Runtime *runtime, const Memory *memory,
                                 Statistics *statistics) {
    for (uint32_t i = 0; statistics->is_forked && i < runtime->generation_count; i++)
        statistics->inherited_collections[i] = runtime_collections(runtime, memory, i);
    if (statistics->lacks_inheritance)
        statistics->inherited_bytes = runtime_allocated_bytes(runtime, memory);
    statistics->lacks_inheritance = false;
}

// The program runs on while its variables are copied, so its counts are read before and after.
uint64_t statistics_find(const Runtime *runtime, const Memory *memory) {
    uint64_t fewest = runtime_all_collections(runtime, memory);
    if (fewest == 0)
        return 0;
    g_autoptr(GArray) words =
        runtime_file_read_variables(&runtime->file, memory, MAX_VARIABLE_BYTES);
    Bounds bounds = {fewest - 1, runtime_all_collections(runtime, memory), 0,
                     runtime_allocated_bytes(runtime, memory), runtime->generation_count};
    uint64_t address = search(&runtime->file, words, &bounds);
    // A forked child's statistics start anew, though its generations count on.
    bounds.fewest_collections = 0;
    return address ? address : search(&runtime->file, words, &bounds);
}

// After a minor collection the runtime counts the whole old generation as live, garbage included.
// So only major collections are believed, and it adds what each of those finds to a sum.
static uint64_t live_bytes(const RuntimeStatistics *kept, uint32_t generations, Statistics *last) {
    uint32_t new_majors = kept->major_collections - last->major_collections;
    if (kept->latest.generation + 1 == generations)
        last->live_bytes = kept->latest.live_bytes;
    else if (last->major_collections == 0)
        last->live_bytes = MIN(kept->latest.live_bytes, kept->peak_live_bytes);
    else if (new_majors > 0)
        last->live_bytes = (kept->cumulative_live_bytes - last->cumulative_live_bytes) / new_majors;
    last->major_collections = kept->major_collections;
    last->cumulative_live_bytes = kept->cumulative_live_bytes;
    return MIN(last->live_bytes, kept->peak_live_bytes);
}

static void take_totals(const RuntimeStatistics *kept, RuntimeFigures *out) {
    out->values[FIGURE_COPIED_BYTES] = kept->copied_bytes;
    out->values[FIGURE_GC_TIME] = kept->gc_cpu_time;
    out->values[FIGURE_PEAK_HEAP_BYTES] = kept->peak_heap_bytes;
    out->values[FIGURE_PEAK_LIVE_BYTES] = kept->peak_live_bytes;
}

bool statistics_read(const Runtime *runtime, const Memory *source, Statistics *statistics,
                     RuntimeFigures *out) {
    bool has_failed = false;
    Memory memory = memory_checked(*source, &has_failed);
    RuntimeStatistics kept = {0};
    if (statistics->address && !memory_read(&memory, statistics->address, &kept, sizeof kept))
        return false;
    take_totals(&kept, out);
    out->values[FIGURE_ALLOCATED_BYTES] =
        runtime_allocated_bytes(runtime, &memory) - statistics->inherited_bytes;
    out->values[FIGURE_HEAP_BYTES] = kept.latest.heap_bytes;
    out->values[FIGURE_LIVE_BYTES] = live_bytes(&kept, runtime->generation_count, statistics);
    out->generation_count = runtime->generation_count;
    for (uint32_t i = 0; i < runtime->generation_count; i++)
        out->collections[i] =
            runtime_collections(runtime, &memory, i) - statistics->inherited_collections[i];
    return runtime_is_alive(runtime, &memory) && !has_failed;
}

// The runtime collects once more as it stops, and that adds the last allocation to its statistics.
// Little is live by then, so the sizes of the last earlier reading are kept.
bool statistics_read_final(const RuntimeFile *file, const Memory *variables, Statistics *statistics,
                           RuntimeFigures *figures) {
    if (statistics->lacks_inheritance)
        return false;
    uint64_t earlier = 0;
    for (uint32_t i = 0; i < figures->generation_count; i++)
        earlier += figures->collections[i];
    // A program that was killed has made no last collection, so its statistics may be behind the
    // earlier reading. Only allocation tells: a reading during the last collection counts that
    // already.
    Bounds bounds = {earlier, UINT32_MAX,
                     figures->values[FIGURE_ALLOCATED_BYTES] + statistics->inherited_bytes,
                     UINT64_MAX, MAX_GENERATIONS};
    if (!statistics->address) {
        g_autoptr(GArray) words = runtime_file_read_variables(file, variables, MAX_VARIABLE_BYTES);
        statistics->address = search(file, words, &bounds);
    }
    RuntimeStatistics kept;
    if (!memory_read(variables, statistics->address, &kept, sizeof kept) || !fits(&kept, &bounds))
        return false;
    take_totals(&kept, figures);
    figures->values[FIGURE_ALLOCATED_BYTES] = kept.allocated_bytes - statistics->inherited_bytes;
    if (!figures->values[FIGURE_HEAP_BYTES])
        figures->values[FIGURE_HEAP_BYTES] = kept.latest.heap_bytes;
    if (figures->generation_count == 0)
        figures->generation_count = kept.latest.generation + 1;
    uint64_t *oldest = &figures->collections[figures->generation_count - 1];
    uint64_t new_majors = MIN(kept.major_collections - MIN(*oldest, kept.major_collections),
                              kept.collections - earlier);
    *oldest += new_majors;
    figures->collections[0] += kept.collections - earlier - new_majors;
    return true;
}
