#include "collector/outlet.h"

Sample outlet_build(Outlet *outlet, const Subject *subject, const Snapshot *snapshot,
                    const CodeMap *map) {
    Sample sample = sample_builder_build(&outlet->builder, snapshot, map, subject_memory(subject));
    sample.process = &subject->sampled;
    return sample;
}

void outlet_send(Outlet *outlet, Sample *sample, uint64_t time, uint64_t weight) {
    sample->time = outlet_time(outlet, time);
    sample->weight = weight;
    sample_counts_add(&outlet->counts, sample);
    if (outlet->builder.leaf)
        outlet->builder.leaf->leaf_samples++;
    outlet->sink.sample(outlet->sink.context, sample);
}
