// What the rules in this folder know of one Haskell process, and how they report a finding.
#pragma once

#include "analysis/findings/finding.h"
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

    // From the samples of -e cpu. Without those, the first two are the runtime's if it keeps them.
    uint64_t cpu_time;
    uint64_t gc_time;
    uint64_t gc_spinning; // the part of gc_time in which a collector thread waited for the others
    // Before a parallel collection, the thread that asked for it spins until the others have come.
    // That time is not in gc_time, as it is not in the runtime's own figure.
    uint64_t gc_gathering;
    GHashTable *chains; // see profile/deep_chains.h

    GHashTable *overloaded; // see overloaded.h

    GPtrArray *doubts; // of sentences; may be NULL
    GArray *findings;
    guint first_finding; // those before it are of other processes
} Evidence;

// Calls `judge` for each selected Haskell process.
void evidence_for_each(const Source *source, GArray *findings, GPtrArray *doubts,
                       void (*judge)(const Evidence *));

// One of the runtime's settings, or 0 if it was not recorded.
uint64_t evidence_setting(const Evidence *evidence, const char *name);

// How many CPUs it can keep busy, by its affinity and its quota; or 0.
uint64_t evidence_cpus(const Evidence *evidence);

// Takes over both texts.
void evidence_add_finding(const Evidence *evidence, const char *id, double cost, char *problem,
                          char *remedy);
// Whether an earlier rule has reported this of the same process.
bool evidence_has_finding(const Evidence *evidence, const char *id);
// How this program can be given an RTS option, such as "Run it with +RTS -A64m".
char *evidence_how_to_set(const Evidence *evidence, const char *option);
// The command that records `events` of this program.
char *evidence_how_to_record(const Evidence *evidence, const char *events);

// Both a wall profile and heap censuses can show this one. Only the first to add it counts.
void evidence_add_thread_leak(const Evidence *evidence, const ThreadGrowth *threads);

// The rules.
void find_unspecialised(const Evidence *evidence);
void find_throttling(const Evidence *evidence);
void find_stalls(const Evidence *evidence);
void find_collector_trouble(const Evidence *evidence); // after find_stalls, whose finding it heeds
void find_memory_trouble(const Evidence *evidence);
// Returns whether the censuses settle if there is a leak. `figures_grow` is what the runtime's own
// figures say, which stand in for the trend when the censuses are few.
bool find_in_censuses(const Evidence *evidence, bool figures_grow);
void find_thread_trouble(const Evidence *evidence);
void find_waiting_trouble(const Evidence *evidence);
void find_laziness_trouble(const Evidence *evidence);

static inline double fraction_of(uint64_t part, uint64_t whole) {
    return MIN(percent_of(part, whole) / 100, 1);
}
