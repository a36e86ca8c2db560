// Everything that a report tells, gathered from selected samples.
#pragma once

#include "profile/selection.h"
#include "profile/totals.h"

// A function that repeats at least this often in one stack makes it a deep chain.
#define DEEP_CHAIN_FRAMES 500

// A thread or a process.
typedef struct {
    Text name;
    Text process; // the name of its process
    Text label;
    Text runtime;
    uint32_t pid;
    uint64_t thread; // a Haskell thread, or 0
    uint64_t weight;
    uint64_t gc_weight;
} Owner;

typedef struct {
    Text function;
    Text forced_by; // the nearest other function below the chain, or NULL
    uint64_t weight;
    uint64_t frames;  // in all its samples
    uint64_t updates; // likewise: thunks under evaluation
    uint32_t deepest;
} DeepChain;

typedef struct {
    CallTree *tree;
    uint64_t weight;
    SampleCounts counts;
    uint64_t by_activity[ACTIVITY_COUNT];
    uint64_t haskell_leaves;       // weight whose innermost Haskell frame...
    uint64_t named_haskell_leaves; // ...has an exact name
    GHashTable *threads;
    GHashTable *processes;
    GHashTable *chains;
} Summary;

Summary *summary_create(void);
void summary_destroy(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_destroy)

StackConsumer summary_consumer(Summary *summary);

// Heaviest first. The elements belong to the summary.
GPtrArray *summary_threads(const Summary *summary);
GPtrArray *summary_processes(const Summary *summary);
GPtrArray *summary_chains(const Summary *summary);
