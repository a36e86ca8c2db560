// Functions that repeat hundreds of times in one stack: deep recursion, or a long chain of thunks
// of which each forces the next.
#pragma once

#include "profile/fold.h"

// A function that repeats at least this often in one stack makes it a deep chain.
#define DEEP_CHAIN_FRAMES 500

typedef struct {
    Text function;
    Text forced_by; // the nearest other function towards the root; NULL if there is none
    bool is_cut;    // there is none because the stack was cut short
    uint64_t weight;
    uint64_t frames;  // in all its samples
    uint64_t updates; // likewise: thunks under evaluation
    uint32_t deepest;
    GHashTable *builders; // a tally of samples, by the function that holds the thunks' code
} DeepChain;

// A set of DeepChain.
GHashTable *deep_chains_create(void);
// `frames` are the sample's own, folded.
void deep_chains_add(GHashTable *chains, const Sample *sample, const ShownFrame *frames,
                     size_t depth);
// Heaviest first. The elements belong to the set.
GPtrArray *deep_chains_sorted(GHashTable *chains);

// Whether it is mostly thunks, and not plain recursion.
bool deep_chain_is_lazy(const DeepChain *chain);
// The function that built most of its thunks, or NULL if no sample tells.
Text deep_chain_builder(const DeepChain *chain);
// Such as "65% thunks, forced by Main.report, built by Main.add".
char *deep_chain_describe(const DeepChain *chain);
