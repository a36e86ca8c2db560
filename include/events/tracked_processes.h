// What the collector keeps on each sampled process.
#pragma once

#include "capture/sampler.h"
#include "code/runtime_lookup.h"
#include "process/stuck_child.h"
#include "rts/live/pending_collection.h"
#include "rts/live/settings.h"
#include "rts/live/statistics.h"

typedef struct {
    Pace pace;
    Pace describing;
    Text description;         // of most of its descriptors, or NULL
    uint64_t described_count; // the fewest that it has had since that was found
} UsageWatch;

typedef struct {
    SampledProcess sampled;
    const Sampler *sampler;
    Process *process;
    CodeMap *map; // the latest
    uint64_t searched_map;
    uint64_t first_seen;
    uint64_t last_seen;
    uint64_t ended_by;        // when a sweep found it to have ended, or 0
    RuntimeFile runtime_file; // if `sampled.runtime` is set
    Runtime *runtime;         // NULL until it has been found
    Pace runtime_search;
    bool has_new_runtime; // the sampler has yet to be told of it

    Statistics statistics;
    Pace statistics_search;
    uint64_t allocated_at_exit; // 0 unless it is known
    RuntimeFigures figures;     // the latest
    uint64_t figures_sent;      // the time of the last that were
    RuntimeSettings settings;   // without generations if they could not be read
    uint64_t next_settings;
    GArray *quota_levels;  // of CgroupLevel, as of the last settings; or NULL
    GArray *memory_levels; // likewise
    uint64_t next_throttling;
    UsageWatch usage;
    SparkCounts sparks; // the latest
    bool has_unsent_sparks;
    StallWatch stalls;
    Pace pipe_search;
    StuckChild stuck_child; // as of that search
    uint64_t stuck_since;
    bool has_ended;
    bool was_killed;
    bool has_status; // the next two are known
    bool ran_out_of_memory;
    int status;         // as wait gives it
    uint64_t exit_time; // by the clock; 0 unless its exit was seen
    // The kernel's count of CPU time goes on through an exec. These are what it was at the ones
    // that began and ended this program, if a Haskell program made them; or 0.
    uint64_t cpu_time_before;
    uint64_t cpu_time_at_exec;
} TrackedProcess;

typedef struct {
    ImageCache *images;
    GHashTable *by_serial;
    GPtrArray *haskell; // those with a runtime
    uint32_t last_id;
} TrackedProcesses;

void tracked_processes_init(TrackedProcesses *processes, ImageCache *images);
void tracked_processes_clear(TrackedProcesses *processes);

// That of a capture which has been noted.
TrackedProcess *tracked_processes_find(const TrackedProcesses *processes, const Capture *capture);
// Looks for a runtime in it if it shows signs of one, or `insists`.
TrackedProcess *tracked_processes_note(TrackedProcesses *processes, const Sampler *sampler,
                                       const Capture *capture, bool insists);
// For a SNAPSHOT_ENDING.
void tracked_processes_note_ending(const TrackedProcesses *processes, const Capture *capture);
// Forgets those that had ended by `delivered_until`, and so have no snapshot still to come, or had
// not been seen for `idle_time` by then. It tells `forget` first.
void tracked_processes_sweep(TrackedProcesses *processes, uint64_t delivered_until,
                             uint64_t idle_time,
                             void (*forget)(void *context, TrackedProcess *tracked), void *context);

Memory tracked_memory(const TrackedProcess *tracked);
// NULL until the runtime has started, and again once it has ended.
const Runtime *tracked_runtime(TrackedProcess *tracked);
// Whether it has ended before its runtime could be read. A fork that only execs is no such case.
bool tracked_is_uncounted(const TrackedProcess *tracked);
