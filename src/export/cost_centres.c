#include "export/cost_centres.h"

#include "export/equal_weights.h"

#define DEEPEST_COST_CENTRE_STACK 255
// hs-speedscope finds cost centres by position, after the seven that GHC's runtime defines.
#define BUILT_IN_COST_CENTRES 7

typedef struct {
    const Source *source;
    EventWriter *events;
    FILE *out;
    CallTree *centres;
    uint64_t last_tick;
    uint64_t next_marker;
} Export;

static void define_centre(EventWriter *events, uint32_t id, const Frame *frame) {
    const char *module = or_empty(frame->module);
    g_auto(Text) marked = frame_marked_name(frame);
    const char *name = or_empty(marked);
    bool is_qualified = *module && g_str_has_prefix(name, module) && name[strlen(module)] == '.';
    g_autofree char *position =
        frame->source ? g_strdup_printf("%s:%u:%u", frame->source, frame->line, frame->column)
                      : NULL;
    append_big_endian(events->payload, id, 4);
    append_terminated(events->payload, name + (is_qualified ? strlen(module) + 1 : 0));
    append_terminated(events->payload, module);
    append_terminated(events->payload, position ? position : "<no location info>");
    append_big_endian(events->payload, 0, 1);
    event_writer_emit(events, EVENT_COST_CENTRE, 0);
}

static void write_centre_sample(Export *export, const Sample *sample, const ShownStack *stack) {
    GByteArray *payload = export->events->payload;
    size_t depth = MIN(stack->depth, DEEPEST_COST_CENTRE_STACK);
    append_big_endian(payload, sample->capability == NO_CAPABILITY ? 0 : sample->capability, 4);
    append_big_endian(payload, ++export->last_tick, 8);
    append_big_endian(payload, depth, 1);
    for (size_t i = 1; i <= depth; i++)
        append_big_endian(
            payload, call_tree_intern(export->centres, stack->frames[stack->depth - i].frame) + 1,
            4);
    event_writer_emit(export->events, EVENT_COST_CENTRE_SAMPLE, sample->time);
    event_writer_drain(export->events, export->out, false);
}

// Readers that go through the file in order must meet a marker among the samples of its time.
static void write_markers_until(Export *export, uint64_t time) {
    MarkerLog *markers = export->source->recording->markers;
    for (const Marker *marker;
         (marker = marker_log_at(markers, export->next_marker)) && marker->time <= time;
         export->next_marker++) {
        event_writer_drain(export->events, export->out, false);
        event_writer_emit_text(export->events,
                               marker->is_message ? EVENT_USER_MESSAGE : EVENT_USER_MARKER,
                               marker->time, marker->text);
    }
}

static void write_sample(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    write_markers_until(context, sample->time);
    write_centre_sample(context, sample, stack);
}

void cost_centres_write(const Source *source, EventWriter *events, FILE *out) {
    g_autoptr(CallTree) centres = source_tree(source, MERGE_BY_FUNCTION);
    Text runtime = source->recording->main_process.runtime;
    append_big_endian(events->payload, PROCESS_CAPSET, 4);
    event_writer_emit_text(events, EVENT_RTS_IDENTIFIER, 0, runtime ? runtime : "GHC-9.0 rts");
    double mean = source_mean_weight(source);
    append_big_endian(events->payload, (uint64_t)CLAMP(mean + 0.5, 1, 0x1p63), 8);
    event_writer_emit(events, EVENT_PROFILE_BEGIN, 0);
    // One spare id more, since hs-speedscope drops a one-frame sample of the highest.
    g_auto(Text) unused = text_new("unused");
    for (uint32_t id = centres->functions->len + 1 + BUILT_IN_COST_CENTRES; id > 0; id--)
        define_centre(events, id,
                      id > centres->functions->len ? &(Frame){unused}
                                                   : call_tree_function(centres, id - 1));
    Export export = {source, events, out, centres};
    source_replay_equally(source, mean, (StackConsumer){&export, write_sample});
    write_markers_until(&export, UINT64_MAX);
}
