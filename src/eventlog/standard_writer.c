#include "eventlog/standard_writer.h"

#include "base/clock.h"
#include "eventlog/capability_events.h"
#include "eventlog/pause_samples.h"
#include "profile/event_traits.h"
#include "profile/resampler.h"

// Past this, labels are forgotten, and written again when next used.
#define MAX_REMEMBERED_LABELS 200000
// By then a sample has come through the sampler's queue.
#define DELIVERY_TIME (250 * MILLISECOND)
// For one sample, however heavy.
#define MAX_STACK_COPIES 1000
#define NO_PROCESS UINT32_MAX

struct StandardWriter {
    EventWriter *events;
    RecordingStyle style;
    StackMessageWriter *stacks;
    CapabilityEvents *capabilities;
    HeapProfile heap;
    uint32_t main_process;
    uint32_t timeline_event; // these two may be past the last event
    uint32_t pause_event;
    GHashTable *labels;

    bool has_equal_weights;
    Resampler resampler;
    double weight_so_far;
    uint64_t samples_so_far;
    ShownStack shown;
    FoldedPrefix prefix;
};

StandardWriter *standard_writer_create(EventWriter *events, const ProfileInfo *info,
                                       RecordingStyle style) {
    uint32_t heap = profile_info_find(info, HEAP_EVENT);
    StandardWriter *writer = g_new(StandardWriter, 1);
    *writer = (StandardWriter){
        events,
        style,
        style.omits_stacks ? NULL : stack_message_writer_create(events, style.wire),
        capability_events_create(events),
        {style.heap_breakdown, heap < info->event_count ? info->events[heap].interval : 0},
        NO_PROCESS,
        profile_info_timeline_event(info),
        profile_info_find(info, EVENT_GC),
        g_hash_table_new_full(NULL, NULL, NULL, text_destroy),
        .has_equal_weights = event_traits(&info->events[0])->has_equal_weights};
    return writer;
}

void standard_writer_destroy(StandardWriter *writer) {
    stack_message_writer_destroy(writer->stacks);
    capability_events_destroy(writer->capabilities);
    heap_profile_clear(&writer->heap);
    g_hash_table_unref(writer->labels);
    shown_stack_clear(&writer->shown);
    shown_stack_clear(&writer->prefix.shown);
    g_free(writer);
}

void standard_writer_process(StandardWriter *writer, const SampledProcess *process) {
    if (!process->runtime || writer->main_process != NO_PROCESS || writer->style.is_guest)
        return;
    writer->main_process = process->id;
    append_big_endian(writer->events->payload, PROCESS_CAPSET, 4);
    event_writer_emit_text(writer->events, EVENT_RTS_IDENTIFIER, 0, process->runtime);
    append_big_endian(writer->events->payload, PROCESS_CAPSET, 4);
    append_big_endian(writer->events->payload, process->pid, 4);
    event_writer_emit(writer->events, EVENT_PROCESS_ID, 0);
}

static bool describes(const StandardWriter *writer, const SampledProcess *process) {
    return process && process->id == writer->main_process && !writer->style.is_temporary;
}

// Only our own records tell a reader that the timeline was made from samples, and is not exact. So
// a log without them has one only if that is all it is for.
static bool has_timeline(const StandardWriter *writer, const SampledProcess *process) {
    return describes(writer, process) &&
           (!writer->style.omits_own_records || writer->style.omits_stacks);
}

void standard_writer_label(StandardWriter *writer, uint64_t thread, Text label) {
    if (!label || g_hash_table_lookup(writer->labels, as_key(thread)) == label)
        return;
    if (g_hash_table_size(writer->labels) > MAX_REMEMBERED_LABELS)
        g_hash_table_remove_all(writer->labels);
    g_hash_table_insert(writer->labels, as_key(thread), (void *)text_ref(label));
    append_big_endian(writer->events->payload, thread, 4);
    event_writer_emit_text(writer->events, EVENT_THREAD_LABEL, writer->events->latest_time, label);
}

void standard_writer_pause(StandardWriter *writer, const GcPause *pause) {
    if (has_timeline(writer, pause->process))
        capability_events_add_pause(writer->capabilities, pause);
}

void standard_writer_sample(StandardWriter *writer, const Sample *sample) {
    if (sample->process->id == writer->main_process)
        standard_writer_label(writer, sample->haskell_thread, sample->label);
    GcPause pause;
    if (sample->event == writer->timeline_event && has_timeline(writer, sample->process))
        capability_events_add_sample(writer->capabilities, sample);
    // A wait for a thread is not drawn as a collection, so that the thread is seen to run on.
    else if (sample->event == writer->pause_event && pause_of_sample(sample, &pause) &&
             !pause.waiting)
        standard_writer_pause(writer, &pause);
}

void standard_writer_stack(StandardWriter *writer, const Sample *sample, const ShownStack *shown) {
    if (writer->stacks)
        stack_message_write(writer->stacks, sample, shown);
}

void standard_writer_weighted_stack(StandardWriter *writer, const Sample *sample) {
    writer->weight_so_far += (double)sample->weight;
    double mean = writer->weight_so_far / (double)++writer->samples_so_far;
    uint64_t copies =
        writer->has_equal_weights ? 1 : resampler_copies(&writer->resampler, sample->weight, mean);
    if (copies == 0 || !writer->stacks)
        return;
    fold_sample_reusing(sample, &writer->prefix, &writer->shown);
    for (uint64_t i = 0; i < MIN(copies, MAX_STACK_COPIES); i++)
        stack_message_write(writer->stacks, sample, &writer->shown);
}

void standard_writer_at_marker(StandardWriter *writer, const Marker *marker, uint16_t type) {
    if (marker->capability_plus_one && describes(writer, marker->process))
        capability_events_emit(writer->capabilities, marker->capability_plus_one - 1, type,
                               marker->time);
    else if (writer->style.is_temporary) // our own reader needs no order, and no one process
        event_writer_emit_on(writer->events, (uint16_t)(marker->capability_plus_one - 1), type,
                             marker->time);
    else
        event_writer_emit(writer->events, type, marker->time);
}

// ThreadScope fails on these unless they belong to a capability, so the first gets the process's.
static void emit_figure(StandardWriter *writer, uint16_t type, const RuntimeFigures *figures,
                        Figure figure) {
    if (figures->values[figure] == 0 || !describes(writer, figures->process))
        return;
    append_big_endian(writer->events->payload, PROCESS_CAPSET, 4);
    append_big_endian(writer->events->payload, figures->values[figure], 8);
    capability_events_emit(writer->capabilities, 0, type, figures->time);
}

void standard_writer_figures(StandardWriter *writer, const RuntimeFigures *figures) {
    emit_figure(writer, EVENT_HEAP_ALLOCATED, figures, FIGURE_ALLOCATED_BYTES);
    emit_figure(writer, EVENT_HEAP_SIZE, figures, FIGURE_HEAP_BYTES);
    emit_figure(writer, EVENT_HEAP_LIVE, figures, FIGURE_LIVE_BYTES);
}

void standard_writer_metrics(StandardWriter *writer, const MetricSet *set) {
    if (describes(writer, set->process) && heap_profile_takes(writer->heap.breakdown, set))
        heap_profile_write(&writer->heap, writer->events, set);
}

void standard_writer_advance(StandardWriter *writer, uint64_t now) {
    if (now > DELIVERY_TIME)
        capability_events_flush(writer->capabilities, now - DELIVERY_TIME);
}

// eventlog2html takes the time of the last event for the end of its charts.
void standard_writer_finish(StandardWriter *writer, uint64_t end) {
    capability_events_flush(writer->capabilities, UINT64_MAX);
    if (writer->style.is_guest)
        return;
    append_big_endian(writer->events->payload, 0, 2);
    event_writer_emit(writer->events, EVENT_CAPABILITY_DELETE,
                      MAX(end, writer->events->latest_time));
}
