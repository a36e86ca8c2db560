#include "eventlog/replay.h"

#include "base/log.h"
#include "eventlog/decoder.h"
#include "eventlog/standard_events.h"

static void destroy_decoder(void *decoder) {
    ((SampleDecoder *)decoder)->destroy(decoder);
}

static bool scan(Recording *recording, GError **error) {
    g_autoptr(GPtrArray) decoders = g_ptr_array_new_with_free_func(destroy_decoder);
    g_ptr_array_add(decoders, record_decoder_create(recording));
    g_ptr_array_add(decoders, stack_message_decoder_create(recording));
    g_ptr_array_add(decoders, cost_centre_decoder_create(recording));
    g_ptr_array_add(decoders, census_decoder_create(recording));
    g_auto(StandardEvents) standard = standard_events_make(recording);
    for (LogEvent event; event_reader_next(recording->events, &event);) {
        recording->duration = MAX(recording->duration, event.time);
        standard_events_scan(&standard, &event);
        FOR_EACH (SampleDecoder *, decoder, decoders) {
            if (!decoder->scan(decoder, &event, error))
                return false;
        }
    }
    for (guint i = 0; i < decoders->len; i++) {
        SampleDecoder *decoder = decoders->pdata[i];
        bool is_of_censuses = i + 1 == decoders->len;
        if ((!recording->decoder || is_of_censuses) && decoder->claim(decoder)) {
            recording->decoder = g_ptr_array_steal_index(decoders, i--);
            recording->sample_counts[0] = decoder->sample_count;
        }
    }
    pauses_merge(recording->pauses);
    contents_hide_exit_collections(recording);
    recording->sees_only_haskell = g_strcmp0(recording->info.sampler, "ghc-stack-profiler") == 0;
    return true;
}

Recording *recording_read(EventReader *events, GError **error) {
    g_autoptr(Recording) recording = g_new(Recording, 1);
    contents_init(recording, events);
    if (!recording->events || !scan(recording, error))
        return NULL;
    const char *name = event_reader_name(recording->events);
    recording->damage = g_strdup(event_reader_damage(recording->events));
    if (recording->damage)
        log_notice("%s %s; reading the whole samples before that", name, recording->damage);
    return g_steal_pointer(&recording);
}

void recording_destroy(Recording *recording) {
    if (!recording)
        return;
    if (recording->decoder)
        destroy_decoder(recording->decoder);
    contents_clear(recording);
    g_free(recording);
}

void recording_replay(Recording *recording, uint32_t wanted, const Sink *sink) {
    uint64_t count = recording->sample_counts[wanted];
    event_reader_rewind(recording->events);
    uint64_t replayed = 0;
    // Not past the count, for the file may have grown since its names were read.
    for (LogEvent event; replayed < count && event_reader_next(recording->events, &event);) {
        Sample sample = {.time = event.time, .event = wanted};
        if (!recording->decoder->decode(recording->decoder, wanted, &event, &sample))
            continue;
        if (!sample.label && sample.process->pid == recording->main_process.pid)
            sample.label = g_hash_table_lookup(recording->labels, as_key(sample.haskell_thread));
        sink->sample(sink->context, &sample);
        replayed++;
    }
    if (replayed < count)
        log_notice("%s is damaged: %" PRIu64 " of its samples cannot be read",
                   event_reader_name(recording->events), count - replayed);
}
