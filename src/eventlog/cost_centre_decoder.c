// Reads the time profile that a profiled build writes with +RTS -p -l.
#include "eventlog/cost_centre_stacks.h"
#include "eventlog/decoder.h"
#include "profile/collector_frames.h"
#include "profile/event_traits.h"

typedef struct {
    SampleDecoder decoder;
    uint64_t interval;
    CostCentres centres;
} CostCentreDecoder;

static bool scan(SampleDecoder *decoder, const LogEvent *event, GError **error) {
    CostCentreDecoder *self = (CostCentreDecoder *)decoder;
    Cursor cursor = cursor_over(event->payload);
    decoder->sample_count += event->type == EVENT_COST_CENTRE_SAMPLE;
    if (event->type == EVENT_PROFILE_BEGIN)
        self->interval = cursor_big_endian(&cursor, 8);
    else if (event->type == EVENT_COST_CENTRE && !decoder->recording->info.sampler)
        cost_centres_define(&self->centres, &cursor);
    return true;
}

static bool claim(SampleDecoder *decoder) {
    CostCentreDecoder *self = (CostCentreDecoder *)decoder;
    ProfileInfo *info = &decoder->recording->info;
    if (decoder->sample_count == 0)
        return false;
    info->events[info->event_count++] =
        (EventInfo){text_new(EVENT_CPU), self->interval ? UNIT_NANOSECONDS : UNIT_EVENTS,
                    MAX(self->interval, 1), self->interval};
    text_replace(&info->sampler, text_new("cost centres"));
    text_replace(&info->target, text_ref(decoder->recording->main_process.command));
    return true;
}

static Activity activity_of(const Location *leaf) {
    const char *name = leaf->frames[0].name;
    if (strcmp(name, FRAME_GC) == 0)
        return ACTIVITY_GC;
    if (strcmp(name, "[IDLE]") == 0)
        return ACTIVITY_WAITING;
    return leaf->frames[0].kind == FRAME_PSEUDO && strcmp(name, "[MAIN]") != 0 ? ACTIVITY_RUNTIME
                                                                               : ACTIVITY_HASKELL;
}

static bool decode(SampleDecoder *decoder, uint32_t wanted, const LogEvent *event, Sample *out) {
    CostCentreDecoder *self = (CostCentreDecoder *)decoder;
    if (event->type != EVENT_COST_CENTRE_SAMPLE)
        return false;
    Cursor cursor = cursor_over(event->payload);
    out->capability = (uint32_t)cursor_big_endian(&cursor, 4);
    cursor_bytes(&cursor, 8);
    cost_centres_read_stack(&self->centres, &cursor, out);
    out->weight = decoder->recording->info.events[0].period;
    out->process = &decoder->recording->main_process;
    out->activity = activity_of(out->stack[out->depth - 1]);
    return !cursor.failed;
}

static void destroy(SampleDecoder *decoder) {
    cost_centres_clear(&((CostCentreDecoder *)decoder)->centres);
    g_free(decoder);
}

SampleDecoder *cost_centre_decoder_create(Recording *recording) {
    CostCentreDecoder *self = g_new0(CostCentreDecoder, 1);
    self->decoder = (SampleDecoder){recording, 0, scan, claim, decode, destroy};
    cost_centres_init(&self->centres, recording);
    return &self->decoder;
}
