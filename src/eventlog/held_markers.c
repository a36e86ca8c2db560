#include "eventlog/held_markers.h"

#include "profile/probe_frames.h"

Recording *held_markers_create(void) {
    Recording *held = g_new(Recording, 1);
    contents_init(held, NULL);
    return held;
}

static const SampledProcess *copy_of(Recording *held, const SampledProcess *process) {
    SampledProcess *copy = sampled_process_kept(held->processes, process);
    text_replace(&copy->runtime, text_ref(process->runtime));
    return copy;
}

void held_markers_note_process(Recording *held, const SampledProcess *process) {
    if (process->runtime)
        copy_of(held, process);
}

void held_markers_add(Recording *held, const Marker *marker) {
    Marker copy = *marker;
    copy.process = copy.process ? copy_of(held, copy.process) : NULL;
    marker_log_add(held->markers, &copy);
}

bool held_markers_add_gap(Recording *held, const MetricSet *metrics) {
    if (recording_gap_length(metrics, EVENT_MARKERS) == 0)
        return false;
    MetricSet copy = metric_set_share(metrics, copy_of(held, metrics->process));
    g_array_append_val(held->metrics, copy);
    return true;
}

void held_markers_write(const Recording *held, RecordingFile *file) {
    RecordingWriter *writer = file->writer;
    Sink sink = recording_writer_sink(writer);
    FOR_EACH_MARKER (marker, held->markers) {
        sink.marker(sink.context, marker);
        if (file->events.output->len > MIB)
            recording_file_write(file, NULL);
    }
    FOR_EACH_ELEMENT (const MetricSet, gap, held->metrics)
        sink.metrics(sink.context, gap);
    FOR_EACH_ELEMENT (const GcPause, pause, held->pauses)
        recording_writer_pause(writer, pause);
    FOR_EACH_ENTRY (thread, label, held->labels)
        recording_writer_label(writer, GPOINTER_TO_SIZE(thread), label);
}
