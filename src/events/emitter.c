#include "events/emitter.h"

#include "names/peer_name.h"
#include "profile/io_frames.h"

#define MAX_PEERS 10000

void emitter_clear(Emitter *emitter) {
    sample_builder_clear(&emitter->builder);
    g_clear_pointer(&emitter->peers, g_hash_table_unref);
}

const Location *emitter_named_location(const Emitter *emitter, const char *name) {
    g_autoptr(Location) own = location_create_pseudo(0, name);
    return symbolizer_named_location(emitter->builder.symbolizer, own->frames);
}

const Location *emitter_peer_location(Emitter *emitter, const Peer *peer) {
    if (!emitter->peers)
        emitter->peers = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    g_auto(Text) name = peer_name(peer);
    const Location *location = g_hash_table_lookup(emitter->peers, name);
    if (location || !name)
        return location;
    bool has_room = g_hash_table_size(emitter->peers) < MAX_PEERS;
    g_autofree char *frame =
        g_strconcat(FRAME_WAITING_PREFIX, has_room ? name : PEER_NAME_OTHERS, "]", NULL);
    location = emitter_named_location(emitter, frame);
    if (has_room)
        g_hash_table_insert(emitter->peers, (void *)text_ref(name), (void *)location);
    return location;
}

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
    sample->span = emitter->span_of ? emitter->span_of(emitter->span_context, sample, time) : NULL;
    sample_counts_add(&emitter->counts[event], sample);
    checker_add_sample(emitter->checker, sample->process->id, sample);
    emitter->sink.sample(emitter->sink.context, sample);
}
