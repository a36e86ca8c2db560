// Writes the selected samples afresh as an eventlog, with their final names.
#include "export/formats.h"

#include "base/log.h"
#include "eventlog/recording_writer.h"
#include "export/cost_centres.h"
#include "export/equal_weights.h"
#include "profile/probe_frames.h"

#include <errno.h>

typedef struct {
    const Source *source;
    const ExportOptions *options;
    FILE *out;
    EventWriter events;
    RecordingWriter *writer;
    int64_t shift;
    uint64_t thread; // of the latest standard stack; at first, the first that any sample has
    bool has_several_threads;
} Export;

static Sample as_exported(const Export *export, const Sample *sample) {
    Sample copy = *sample;
    copy.time = time_shifted(sample->time, export->shift);
    copy.event = export->options->only_chosen_event ? 0 : sample->event;
    return copy;
}

static Losses losses_as_exported(const Export *export, const Losses *lost) {
    return export->options->only_chosen_event ? (Losses){{lost->by_event[export->source->event]}}
                                              : *lost;
}

static void write_record(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    Export *export = context;
    Sample copy = as_exported(export, sample);
    // The spans are exported too, so a reader that selects by them will scale the sample itself.
    copy.weight = selector_recorded_weight(export->source->selector, sample);
    recording_writer_add(export->writer, &copy);
    if (!export->thread && sample->event == export->source->event)
        export->thread = sample->haskell_thread;
    event_writer_drain(&export->events, export->out, false);
}

// The converter of ghc-stack-profiler 0.4 makes a profile for each thread, and if there are
// several, speedscope refuses its file. So a sample of no thread, such as the collector's, goes to
// the thread before it, and a program with one thread has one profile.
static void write_stack(void *context, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    Export *export = context;
    Sample copy = as_exported(export, sample);
    bool is_old = export->options->eventlog_style == EVENTLOG_STACKS_0_4;
    if (export->source->grouping == GROUP_NOTHING || (is_old && !sample->haskell_thread))
        copy.haskell_thread = export->thread;
    export->has_several_threads |= copy.haskell_thread != export->thread;
    export->thread = copy.haskell_thread;
    recording_writer_stack(export->writer, &copy, stack);
    event_writer_drain(&export->events, export->out, false);
}

static void write_event(Export *export, uint32_t event) {
    Source each = source_with_event(export->source, event);
    if (!export->options->only_chosen_event || event == export->source->event)
        (each.has_census_time ? source_replay
                              : source_replay_all)(&each, (StackConsumer){export, write_record});
}

// Markers of any time are kept, since a span or a phase may begin before the selection.
static void write_all_but_samples(Export *export) {
    const Recording *recording = export->source->recording;
    Sink sink = recording_writer_sink(export->writer);
    // The runtime's totals are of whole processes, and would seem to show that samples are missing.
    bool has_all_stacks = !selector_picks_stacks(export->source->selector);
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, recording->figures) {
        if (selector_holds(export->source->selector, figures->time, figures->process) &&
            has_all_stacks)
            sink.figures(sink.context, figures);
    }
    FOR_EACH_MARKER (marker, recording->markers) {
        if (!marker->process || selector_holds_process(export->source->selector, marker->process))
            sink.marker(sink.context, marker);
        event_writer_drain(&export->events, export->out, false);
    }
    FOR_EACH_ELEMENT (const GcPause, pause, recording->pauses) {
        if (selector_holds(export->source->selector, pause->start, pause->process))
            recording_writer_pause(export->writer, pause);
    }
    FOR_EACH_ELEMENT (const MetricSet, set, recording->metrics) {
        if ((selector_holds(export->source->selector, set->time, set->process) &&
             (has_all_stacks || g_strcmp0(set->topic, TOPIC_THREADS) != 0)) ||
            g_strcmp0(set->topic, TOPIC_PROBE_GAP) == 0)
            sink.metrics(sink.context, set);
    }
}

static void write_ending(const Export *export) {
    const Recording *recording = export->source->recording;
    FOR_EACH_ELEMENT (const LossesSoFar, change, recording->loss_history) {
        Losses lost = losses_as_exported(export, &change->lost);
        recording_writer_progress(export->writer, time_shifted(change->time, export->shift), &lost);
    }
    Losses lost = losses_as_exported(export, &recording->lost);
    recording_writer_finish(export->writer, time_shifted(recording->duration, export->shift),
                            &lost);
}

static void write_recording(Export *export) {
    const ExportOptions *options = export->options;
    const ProfileInfo *all = &export->source->recording->info;
    ProfileInfo info = *all;
    info.wall_start -= (uint64_t) export->shift;
    if (options->only_chosen_event) {
        info.event_count = 1;
        info.events[0] = *source_event(export->source);
    }
    // Our own records are left out of the older format, whose readers warn about them.
    bool is_old = options->eventlog_style == EVENTLOG_STACKS_0_4;
    bool is_timeline = options->eventlog_style == EVENTLOG_TIMELINE;
    G_GNUC_UNUSED g_autoptr(RecordingWriter) writer = export->writer = recording_writer_create(
        &export->events, &info,
        (RecordingStyle){is_old ? WIRE_0_4 : WIRE_0_5, is_old || is_timeline,
                         .is_guest = options->merge_into, .omits_stacks = is_timeline,
                         .heap_breakdown = options->heap_breakdown});
    if (!options->merge_into)
        write_all_but_samples(export);
    // The timeline is written as its samples come, so it must have the pauses by then.
    uint32_t pauses = profile_info_find(all, EVENT_GC);
    if (pauses < all->event_count)
        write_event(export, pauses);
    for (uint32_t event = 0; event < all->event_count; event++) {
        if (event != pauses)
            write_event(export, event);
    }
    source_replay_equally(export->source, source_mean_weight(export->source),
                          (StackConsumer){export, write_stack});
    write_ending(export);
    if (is_old && export->has_several_threads)
        log_notice("the samples are of several threads; for ghc-stack-profiler-speedscope 0.4 to "
                   "make a file that opens, give it or this command --no-aggregation");
}

static bool copy_host_log(Export *export, const ExportOptions *options, GError **error) {
    if (options->eventlog_style == EVENTLOG_COST_CENTRES ||
        options->eventlog_style == EVENTLOG_TIMELINE)
        return fail_as(error, ERROR_USAGE,
                       "%s cannot be merged into a log; leave out --merge or --eventlog-format",
                       options->eventlog_style == EVENTLOG_TIMELINE ? "a timeline"
                                                                    : "cost centres");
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

static bool check_heap_profile(const Recording *recording, const ExportOptions *options,
                               GError **error) {
    bool has_census = false;
    FOR_EACH_ELEMENT (const MetricSet, set, recording->metrics)
        has_census |= heap_profile_takes(options->heap_breakdown, set);
    return has_census || options->heap_breakdown == HEAP_BY_CLOSURE_TYPE ||
           fail(error, "%s holds no heap census; record with -e heap",
                event_reader_name(recording->events));
}

bool export_eventlog(const Source *source, const ExportOptions *options, FILE *out,
                     GError **error) {
    Export export = {source, options, out};
    if (!check_heap_profile(source->recording, options, error) ||
        (options->merge_into && !copy_host_log(&export, options, error)))
        return false;
    event_writer_init(&export.events);
    if (!options->merge_into)
        event_writer_begin_log(&export.events, &source->recording->info);
    if (options->eventlog_style == EVENTLOG_COST_CENTRES) {
        cost_centres_write(source, &export.events, out);
        event_writer_end_log(&export.events);
    } else {
        write_recording(&export);
    }
    event_writer_drain(&export.events, out, true);
    event_writer_clear(&export.events);
    return true;
}
