// From a snapshot to a sample with named locations.
#pragma once

#include "names/symbolizer.h"
#include "unwind/unwinder.h"

typedef struct {
    Symbolizer *symbolizer;
    SnapshotView view;
    SiteStack sites;
    const Location **stack;
    size_t capacity;
    Text label;
    // `stack` starts with the frames of these saved chunks, which the next sample may share too.
    uint64_t saved_serial;
    StackPrefix saved;
    uint64_t renames;        // the symbolizer's, when those frames were named
    uint64_t checked_stacks; // with GHC_SPY_CHECK_STACKS
    uint64_t unequal_stacks;

} SampleBuilder;

void sample_builder_clear(SampleBuilder *builder);
// To be called when locations may have been dropped.
static inline void sample_builder_forget(SampleBuilder *builder) {
    builder->saved_serial = 0;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SampleBuilder, sample_builder_clear)

// All but its time, weight and process. It is valid until the next is built.
Sample sample_builder_build(SampleBuilder *builder, const Snapshot *snapshot, const CodeMap *map,
                            Memory heap);
// At most once for each sample. `marker` must be a constant.
void sample_builder_add_leaf(SampleBuilder *builder, Sample *sample, const char *marker);
