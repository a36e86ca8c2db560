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

} SampleBuilder;

void sample_builder_clear(SampleBuilder *builder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SampleBuilder, sample_builder_clear)

// All but its time, weight and process. It is valid until the next is built.
Sample sample_builder_build(SampleBuilder *builder, const Snapshot *snapshot, const CodeMap *map,
                            Memory heap);
// At most once for each sample. `marker` must be a constant.
void sample_builder_add_leaf(SampleBuilder *builder, Sample *sample, const char *marker);
