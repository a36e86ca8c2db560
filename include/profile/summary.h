// Everything that a report tells, gathered from selected samples.
#pragma once

#include "profile/collector_totals.h"
#include "profile/deep_chains.h"
#include "profile/name_shares.h"
#include "profile/selection.h"
#include "profile/totals.h"

// A thread or a process.
typedef struct {
    Text name;
    Text process; // the name of its process
    Text label;
    Text runtime;
    uint32_t pid;
    uint32_t process_id; // see SampledProcess
    uint64_t thread;     // a Haskell thread, or 0
    uint64_t weight;
    uint64_t gc_weight;
} Owner;

typedef struct {
    CallTree *tree;
    uint64_t weight;
    uint64_t latest; // the time of the last sample
    SampleCounts counts;
    uint64_t by_activity[ACTIVITY_COUNT];
    uint64_t gc_in_kernel;
    NameShares names;
    GHashTable *threads;
    GHashTable *processes;
    GHashTable *chains;    // see profile/deep_chains.h
    GHashTable *collector; // see profile/collector_totals.h
} Summary;

Summary *summary_create(void);
void summary_destroy(Summary *summary);

StackConsumer summary_consumer(Summary *summary);

// How many Haskell threads have samples.
size_t summary_haskell_thread_count(const Summary *summary);
// Heaviest first. The elements belong to the summary.
GPtrArray *summary_threads(const Summary *summary);
GPtrArray *summary_processes(const Summary *summary);
