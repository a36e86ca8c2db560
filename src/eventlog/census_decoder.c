// Reads the heap profile that a program writes of itself with +RTS -h -l: see heap_profile.c. Each
// band becomes a sample of the event heap, and each census gets the metrics that one of ours has.
#include "eventlog/census_bands.h"
#include "eventlog/cost_centre_stacks.h"
#include "eventlog/decoder.h"
#include "profile/heap_topics.h"
#include "profile/tally.h"

typedef struct {
    SampleDecoder decoder;
    SampleDecoder *other; // of the log's time profile, if it has one too
    uint32_t event;
    uint64_t band_count;
    uint64_t interval;
    uint64_t time; // of the census that is being read
    CensusBands bands;
    CostCentres centres;
    const Location *band;
} CensusDecoder;

// False unless the event is a band.
static bool read_band(CensusDecoder *self, const LogEvent *event, Sample *out) {
    if (event->type == EVENT_CENSUS_BEGIN)
        self->time = event->time;
    // A biography is written at the end, with the time of each of its censuses.
    Cursor cursor = cursor_over(event->payload);
    if (event->type == EVENT_BIOGRAPHY_BEGIN && cursor_bytes(&cursor, 8).data)
        self->time = MIN(cursor_big_endian(&cursor, 8), event->time);
    if (event->type != EVENT_CENSUS_BAND && event->type != EVENT_CENSUS_STACK)
        return false;
    cursor_bytes(&cursor, 1);
    out->time = self->time;
    out->weight = cursor_big_endian(&cursor, 8);
    out->process = &self->decoder.recording->main_process;
    out->capability = NO_CAPABILITY;
    if (event->type == EVENT_CENSUS_STACK) {
        cost_centres_read_stack(&self->centres, &cursor, out);
    } else {
        self->band = census_bands_find(&self->bands, cursor_string(&cursor));
        out->stack = &self->band;
        out->depth = 1;
    }
    return !cursor.failed;
}

// Our own recordings have these events for other tools, beside records that say more.
static bool scan(SampleDecoder *decoder, const LogEvent *event, GError **error) {
    CensusDecoder *self = (CensusDecoder *)decoder;
    Cursor cursor = cursor_over(event->payload);
    if (decoder->recording->info.sampler)
        return true;
    self->band_count += event->type == EVENT_CENSUS_BAND || event->type == EVENT_CENSUS_STACK;
    if (event->type == EVENT_HEAP_PROFILE_BEGIN && cursor_bytes(&cursor, 1).data)
        self->interval = cursor_big_endian(&cursor, 8);
    return true;
}

static void add_census(Recording *recording, uint64_t time, GHashTable *tally) {
    if (g_hash_table_size(tally) == 0)
        return;
    MetricSet sets[] = {metric_set_make(HEAP_TOPIC, &recording->main_process, time),
                        metric_set_make(HEAP_BANDS_TOPIC, &recording->main_process, time)};
    FOR_EACH_ENTRY (name, bytes, tally)
        metric_set_add(&sets[1], name, GPOINTER_TO_SIZE(bytes), NULL);
    metric_set_add(&sets[0], HEAP_LIVE, metric_set_sum(&sets[1]), NULL);
    g_array_append_vals(recording->metrics, sets, G_N_ELEMENTS(sets));
    g_hash_table_remove_all(tally);
}

// A large program describes a million info tables, at its start or at its end. So the bands are
// named in a pass of their own, once it is known which there are.
static void name_bands(CensusDecoder *self) {
    EventReader *events = self->decoder.recording->events;
    event_reader_rewind(events);
    for (LogEvent event; event_reader_next(events, &event);) {
        Cursor cursor = cursor_over(event.payload);
        if (event.type == EVENT_COST_CENTRE)
            cost_centres_define(&self->centres, &cursor);
        else if (event.type == EVENT_CENSUS_BAND)
            read_band(self, &event, &(Sample){0});
    }
    if (!self->bands.has_addresses)
        return;
    event_reader_rewind(events);
    for (LogEvent event; event_reader_next(events, &event);) {
        if (event.type == EVENT_INFO_TABLE)
            census_bands_describe(&self->bands, cursor_over(event.payload));
    }
}

// A census that the log ends in would pass for a heap that has shrunk, and so is left out.
static uint64_t add_censuses(CensusDecoder *self) {
    Recording *recording = self->decoder.recording;
    g_autoptr(GHashTable) tally = tally_create();
    uint64_t bands = 0;
    uint64_t whole = 0;
    event_reader_rewind(recording->events);
    for (LogEvent event; event_reader_next(recording->events, &event);) {
        Sample sample = {0};
        if (read_band(self, &event, &sample)) {
            tally_add(tally, sample.stack[sample.depth - 1]->frames->name, sample.weight);
            bands++;
        } else if (event.type == EVENT_CENSUS_END) {
            add_census(recording, self->time, tally);
            whole = bands;
        }
    }
    return whole;
}

static bool claim(SampleDecoder *decoder) {
    CensusDecoder *self = (CensusDecoder *)decoder;
    Recording *recording = decoder->recording;
    ProfileInfo *info = &recording->info;
    if (self->band_count == 0 || info->event_count >= MAX_EVENTS)
        return false;
    name_bands(self);
    uint64_t count = add_censuses(self);
    if (count == 0)
        return false;
    self->other = recording->decoder;
    self->event = info->event_count++;
    info->events[self->event] = (EventInfo){text_new(HEAP_EVENT), UNIT_BYTES, 0, self->interval};
    recording->sample_counts[self->event] = count;
    decoder->sample_count = self->other ? self->other->sample_count : count;
    if (!self->other) {
        text_replace(&info->sampler, text_new("heap profile"));
        text_replace(&info->target, text_ref(recording->main_process.command));
    }
    recording->has_own_censuses = true;
    MetricSet exit = metric_set_make(TOPIC_EXIT, &recording->main_process, recording->duration);
    if (event_reader_damage(recording->events))
        metric_set_clear(&exit);
    else
        g_array_append_val(recording->metrics, exit);
    return true;
}

static bool decode(SampleDecoder *decoder, uint32_t wanted, const LogEvent *event, Sample *out) {
    CensusDecoder *self = (CensusDecoder *)decoder;
    return wanted == self->event ? read_band(self, event, out)
                                 : self->other->decode(self->other, wanted, event, out);
}

static void destroy(SampleDecoder *decoder) {
    CensusDecoder *self = (CensusDecoder *)decoder;
    if (self->other)
        self->other->destroy(self->other);
    census_bands_clear(&self->bands);
    cost_centres_clear(&self->centres);
    g_free(self);
}

SampleDecoder *census_decoder_create(Recording *recording) {
    CensusDecoder *self = g_new0(CensusDecoder, 1);
    self->decoder = (SampleDecoder){recording, 0, scan, claim, decode, destroy};
    census_bands_init(&self->bands, recording);
    cost_centres_init(&self->centres, recording);
    return &self->decoder;
}
