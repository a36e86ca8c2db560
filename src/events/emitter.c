#include "events/emitter.h"

Sample emitter_build(Emitter *emitter, const TrackedProcess *tracked, const Snapshot *snapshot,
                     const CodeMap *map) {
    Sample sample = sample_builder_build(&emitter->builder, snapshot, map, tracked_memory(tracked));
    sample.process = &tracked->sampled;
    return sample;
}

void emitter_send_figures(const Emitter *emitter, const RuntimeFigures *figures) {
    checker_add_figures(emitter->checker, figures);
    emitter->sink.figures(emitter->sink.context, figures);
}

void emitter_send_metrics(const Emitter *emitter, const MetricSet *metrics) {
    checker_add_metrics(emitter->checker, metrics);
    if (emitter->sink.metrics)
        emitter->sink.metrics(emitter->sink.context, metrics);
}

void emitter_send(Emitter *emitter, uint32_t event, Sample *sample, uint64_t time,
                  uint64_t weight) {
    sample->event = event;
    sample->time = emitter_time(emitter, time);
    sample->weight = weight;
    sample_counts_add(&emitter->counts[event], sample);
    checker_add_sample(emitter->checker, sample->process->id, sample);
    emitter->sink.sample(emitter->sink.context, sample);
}
