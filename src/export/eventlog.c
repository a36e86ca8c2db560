// Writes the selected samples afresh as an eventlog, with their final names.
#include "export/formats.h"

#include "eventlog/recording_writer.h"

#include <errno.h>

#define FLUSH_BYTES MIB
#define DEEPEST_COST_CENTRE_STACK 255
// hs-speedscope finds cost centres by position, after the seven that GHC's runtime defines.
#define BUILT_IN_COST_CENTRES 7

typedef struct {
    const Source *source;
    FILE *out;
    EventWriter events;
    RecordingWriter *writer;
    CallTree *centres;
    int64_t shift;
    uint64_t last_tick;
} Export;

static void drain(Export *export) {
    event_writer_end_block(&export->events);
    fwrite(export->events.output->data, 1, export->events.output->len, export->out);
    g_byte_array_set_size(export->events.output, 0);
}

static void write_stack(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Export *export = context;
    Sample shifted = *sample;
    shifted.time = time_shifted(sample->time, export->shift);
    recording_writer_add(export->writer, &shifted, sample->event == 0 ? stack : NULL);
    if (export->events.output->len > FLUSH_BYTES)
        drain(export);
}

// Our own records are left out of the older format, whose readers warn about them.
static void write_stacks(Export *export, const ExportOptions *options) {
    const Recording *recording = export->source->recording;
    bool is_old = options->eventlog_style == EVENTLOG_STACKS_0_4;
    ProfileInfo info = recording->info;
    info.wall_start -= (uint64_t) export->shift;
    g_autoptr(RecordingWriter) writer = recording_writer_create(
        &export->events, &info,
        (RecordingStyle){is_old ? WIRE_0_4 : WIRE_0_5, is_old, .is_guest = options->merge_into});
    export->writer = writer;
    for (Source each = {export->source->recording, export->source->selector};
         each.event < info.event_count; each.event++)
        source_replay(&each, (StackConsumer){export, write_stack});
    if (options->merge_into)
        return;
    Sink sink = recording_writer_sink(writer);
    for (guint i = 0; i < recording->markers->len; i++)
        sink.marker(writer, &g_array_index(recording->markers, Marker, i));
    for (guint i = 0; i < recording->figures->len; i++) {
        const RuntimeFigures *figures = &g_array_index(recording->figures, RuntimeFigures, i);
        if (selector_holds_time(export->source->selector, figures->time) &&
            selector_holds_process(export->source->selector, figures->process))
            sink.figures(writer, figures);
    }
    for (guint i = 0; i < recording->metrics->len; i++)
        sink.metrics(writer, &g_array_index(recording->metrics, MetricSet, i));
    recording_writer_progress(writer, recording->duration, &recording->lost);
}

static void define_centre(EventWriter *events, uint32_t id, const Frame *frame) {
    const char *module = or_empty(frame->module);
    bool is_qualified =
        *module && g_str_has_prefix(frame->name, module) && frame->name[strlen(module)] == '.';
    g_autofree char *position =
        frame->source ? g_strdup_printf("%s:%u:%u", frame->source, frame->line, frame->column)
                      : NULL;
    append_big_endian(events->payload, id, 4);
    append_terminated(events->payload, frame->name + (is_qualified ? strlen(module) + 1 : 0));
    append_terminated(events->payload, module);
    append_terminated(events->payload, position ? position : "<no location info>");
    append_big_endian(events->payload, 0, 1);
    event_writer_emit(events, EVENT_COST_CENTRE, 0);
}

static void write_centre_sample(void *context, const Sample *sample, const ShownStack *stack,
                                size_t root_count) {
    Export *export = context;
    GByteArray *payload = export->events.payload;
    size_t depth = MIN(stack->depth, DEEPEST_COST_CENTRE_STACK);
    append_big_endian(payload, sample->capability == NO_CAPABILITY ? 0 : sample->capability, 4);
    append_big_endian(payload, ++export->last_tick, 8);
    append_big_endian(payload, depth, 1);
    for (size_t i = 1; i <= depth; i++)
        append_big_endian(
            payload, call_tree_intern(export->centres, stack->frames[stack->depth - i].frame) + 1,
            4);
    event_writer_emit(&export->events, EVENT_COST_CENTRE_SAMPLE, sample->time);
    if (export->events.output->len > FLUSH_BYTES)
        drain(export);
}

// One spare id more, since hs-speedscope drops a one-frame sample of the highest.
static void write_cost_centres(Export *export) {
    const Recording *recording = export->source->recording;
    g_autoptr(CallTree) centres = source_tree(export->source, MERGE_BY_FUNCTION);
    export->centres = centres;
    append_big_endian(export->events.payload, PROCESS_CAPSET, 4);
    Text runtime = recording->main_process.runtime;
    event_writer_emit_text(&export->events, EVENT_RTS_IDENTIFIER, 0,
                           runtime ? runtime : "GHC-9.0 rts");
    append_big_endian(export->events.payload, MAX(source_event(export->source)->period, 1), 8);
    event_writer_emit(&export->events, EVENT_PROFILE_BEGIN, 0);
    for (uint32_t id = centres->functions->len + 1 + BUILT_IN_COST_CENTRES; id > 0; id--)
        define_centre(&export->events, id,
                      id > centres->functions->len ? &(Frame){"unused"}
                                                   : call_tree_function(centres, id - 1));
    source_replay(export->source, (StackConsumer){export, write_centre_sample});
}

static bool copy_host_log(Export *export, const ExportOptions *options, GError **error) {
    if (options->eventlog_style == EVENTLOG_COST_CENTRES)
        return fail_as(
            error, ERROR_USAGE,
            "cost centres cannot be merged into a log; leave out --merge or --eventlog-format");
    g_autoptr(Recording) host = recording_open(options->merge_into, error);
    if (!host || !recording_clock_shift(host, export->source->recording, &export->shift, error))
        return false;
    export->shift = -export->shift;
    if (!event_reader_description(host->events, EVENT_USER_BINARY) || host->sample_counts[0] > 0)
        return fail(
            error,
            "%s has samples already, or is from a GHC before 8.8; give a plain log of +RTS -l",
            options->merge_into);
    return event_reader_copy(host->events, fileno(export->out)) ||
           fail(error, "cannot copy %s: %s; check that there is room", options->merge_into,
                g_strerror(errno));
}

bool export_eventlog(const Source *source, const ExportOptions *options, FILE *out,
                     GError **error) {
    Export export = {source, out};
    if (options->merge_into && !copy_host_log(&export, options, error))
        return false;
    event_writer_init(&export.events);
    if (!options->merge_into)
        event_writer_begin_log(&export.events, &source->recording->info);
    if (options->eventlog_style == EVENTLOG_COST_CENTRES)
        write_cost_centres(&export);
    else
        write_stacks(&export, options);
    event_writer_end_log(&export.events);
    drain(&export);
    event_writer_clear(&export.events);
    return true;
}
