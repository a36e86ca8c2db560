// What the rules in this folder know of one Haskell process, and how they report a finding.
#pragma once

#include "analysis/findings/finding.h"
#include "analysis/findings/runtime_costs.h"
#include "analysis/query/trend.h"
#include "analysis/runtime/endings.h"
#include "analysis/threads/locks.h"
#include "profile/runtime_totals.h"

typedef struct {
    const Source *source; // selects only this process, and all its threads and stacks
    const SampledProcess *process;
    GArray *figures; // its RuntimeFigures in the selected time
    RuntimeTotals totals;
    const MetricSet *settings; // NULL if they were not recorded
    uint64_t duration;         // of the selected time in which it ran
    bool has_exited;           // before the recording ended
    Ending ending;             // of that, whatever time is selected; or zeroes
    bool has_finished;         // it has exited of its own accord, and not for lack of memory

    // From the samples of -e cpu. Without those, the first two are the runtime's if it keeps them.
    uint64_t cpu_time;
    uint64_t gc_time;
    uint64_t gc_spinning; // the part of gc_time in which a collector thread waited for the others
    // Before a parallel collection, the thread that asked for it spins until the others have come.
    // That time is not in gc_time, as it is not in the runtime's own figure.
    uint64_t gc_gathering;
    GHashTable *chains; // see profile/deep_chains.h

    GHashTable *overloaded; // see overloaded.h
    GHashTable *collector;  // see profile/collector_totals.h
    RuntimeCosts runtime_costs;

    GPtrArray *doubts; // of sentences; may be NULL
    GArray *findings;
    guint first_finding; // those before it are of other processes
} Evidence;

// Calls `judge` for each selected Haskell process.
void evidence_for_each(const Source *source, GArray *findings, GPtrArray *doubts,
                       void (*judge)(const Evidence *));

// One of the runtime's settings, or 0 if it was not recorded.
uint64_t evidence_setting(const Evidence *evidence, const char *name);

// Whether its collector is known to be "copying", "compacting" or "nonmoving".
bool evidence_has_collector(const Evidence *evidence, const char *kind);

// How many CPUs it can keep busy, by its affinity and its quota; or 0.
uint64_t evidence_cpus(const Evidence *evidence);

// Takes over both texts.
void evidence_add_finding(const Evidence *evidence, const char *id, double cost, char *problem,
                          char *remedy);
// A sentence on what is suspicious but no more, and on how to make sure.
void evidence_add_doubt(const Evidence *evidence, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Whether an earlier rule has reported this of the same process.
bool evidence_has_finding(const Evidence *evidence, const char *id);
// How this program can be given an RTS option, such as "Run it with +RTS -A64m".
char *evidence_how_to_set(const Evidence *evidence, const char *option);
// The command that records `events` of this program.
char *evidence_command_to_record(const Evidence *evidence, const char *events);
// The same in quotes, to stand within a sentence.
char *evidence_how_to_record(const Evidence *evidence, const char *events);

// One row of a topic, over the selected time.
GArray *evidence_readings(const Evidence *evidence, const char *topic, const char *row);
// Such as "by 2 MB a second: from 1 MB to 9 MB in 4 s".
char *describe_growth(Growth growth, WeightUnit unit);
// The program's own function that has most of an event, or else a library's. NULL if the recording
// lacks that event. The result borrows from the recording.
Text evidence_heaviest_function(const Evidence *evidence, const char *event, double *share);

// Both a wall profile and heap censuses can show this one. Only the first to add it counts.
// `held_bytes` is how much the heap has grown by what they hold, or 0 if that is not known.
void evidence_add_thread_leak(const Evidence *evidence, const ThreadGrowth *threads,
                              uint64_t held_bytes);

// The rules.
void find_unspecialised(const Evidence *evidence);
void find_throttling(const Evidence *evidence);
void find_stalls(const Evidence *evidence);
void find_collector_trouble(const Evidence *evidence); // after find_stalls, whose finding it heeds
void find_memory_trouble(const Evidence *evidence);
// Returns whether the censuses settle if there is a leak. `figures_grow` is what the runtime's own
// figures say, which stand in for the trend when the censuses are few.
bool find_in_censuses(const Evidence *evidence, bool figures_grow);
void find_memory_outside_heap(const Evidence *evidence);
void find_memory_limit(const Evidence *evidence); // after the others about memory
void find_descriptor_leak(const Evidence *evidence);
void find_runtime_trouble(const Evidence *evidence);
void find_hot_function(const Evidence *evidence); // after all others
void find_thread_trouble(const Evidence *evidence);
void find_waiting_trouble(const Evidence *evidence);
void find_laziness_trouble(const Evidence *evidence);

static inline double fraction_of(uint64_t part, uint64_t whole) {
    return MIN(percent_of(part, whole) / 100, 1);
}
