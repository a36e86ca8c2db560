// Reads the time profile that a profiled build writes with +RTS -p -l.
#include "eventlog/decoder.h"
#include "profile/event_traits.h"

typedef struct {
    SampleDecoder decoder;
    uint64_t interval;
    GHashTable *centres;
    const Location *root;
    const Location *stack[UINT8_MAX + 1];
} CostCentreDecoder;

static void define(CostCentreDecoder *self, Cursor *cursor) {
    void *id = as_key(cursor_big_endian(cursor, 4));
    const char *label = cursor_string(cursor);
    const char *module = cursor_string(cursor);
    // The runtime's own centres (rts/Profiling.c), such as GC, are mostly in a module of their
    // name.
    bool is_built_in =
        strcmp(label, module) == 0 || !*module ||
        g_strv_contains((const char *[]){"OVERHEAD_of", "DONT_CARE", "PINNED", NULL}, label);
    Frame frame = {.name = is_built_in ? text_format("[%s]", label)
                                       : text_format("%s.%s", module, label),
                   .module = is_built_in ? NULL : text_new(module),
                   .kind = is_built_in ? FRAME_PSEUDO : FRAME_HASKELL,
                   .quality = NAME_EXACT};
    frame_set_ghc_position(&frame, cursor_string(cursor));
    g_hash_table_insert(self->centres, id,
                        (void *)contents_add_named_location(self->decoder.recording, frame));
}

static bool scan(SampleDecoder *decoder, const LogEvent *event, GError **error) {
    CostCentreDecoder *self = (CostCentreDecoder *)decoder;
    Cursor cursor = cursor_over(event->payload);
    decoder->sample_count += event->type == EVENT_COST_CENTRE_SAMPLE;
    if (event->type == EVENT_PROFILE_BEGIN)
        self->interval = cursor_big_endian(&cursor, 8);
    else if (event->type == EVENT_COST_CENTRE && !decoder->recording->info.sampler)
        define(self, &cursor);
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

    self->root = contents_add_named_location(
        decoder->recording,
        (Frame){text_new("[MAIN]"), .kind = FRAME_PSEUDO, .quality = NAME_EXACT});
    return true;
}

static Activity activity_of(const Location *leaf) {
    const char *name = leaf->frames[0].name;
    if (strcmp(name, "[GC]") == 0)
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
    const Location **end = self->stack + G_N_ELEMENTS(self->stack);
    const Location **root = end;
    for (uint64_t count = cursor_big_endian(&cursor, 1); count > 0; count--) {
        const Location *centre =
            g_hash_table_lookup(self->centres, as_key(cursor_big_endian(&cursor, 4)));
        if (centre)
            *--root = centre;
    }
    if (root == end)
        *--root = self->root;
    out->weight = decoder->recording->info.events[0].period;
    out->process = &decoder->recording->main_process;
    out->activity = activity_of(end[-1]);
    out->stack = root;
    out->depth = (size_t)(end - root);
    return !cursor.failed;
}

static void destroy(SampleDecoder *decoder) {
    g_hash_table_unref(((CostCentreDecoder *)decoder)->centres);
    g_free(decoder);
}

SampleDecoder *cost_centre_decoder_create(Recording *recording) {
    CostCentreDecoder *self = g_new0(CostCentreDecoder, 1);
    self->decoder = (SampleDecoder){recording, 0, scan, claim, decode, destroy};
    self->centres = g_hash_table_new(NULL, NULL);
    return &self->decoder;
}
