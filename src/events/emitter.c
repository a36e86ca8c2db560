#include "events/emitter.h"

Sample emitter_build(Emitter *emitter, const TrackedProcess *tracked, const Snapshot *snapshot,
                     const CodeMap *map) {
    Sample sample = sample_builder_build(&emitter->builder, snapshot, map, tracked_memory(tracked));
    sample.process = &tracked->sampled;
    return sample;
}

void emitter_send(Emitter *emitter, Sample *sample, uint64_t time, uint64_t weight) {
    sample->time = emitter_time(emitter, time);
    sample->weight = weight;
    sample_counts_add(&emitter->counts, sample);
    if (emitter->builder.leaf)
        symbolizer_count_leaf(emitter->builder.symbolizer, emitter->builder.leaf);
    emitter->sink.sample(emitter->sink.context, sample);
}
