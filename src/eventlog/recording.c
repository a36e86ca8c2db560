#include "eventlog/recording.h"

#include "eventlog/joining.h"
#include "eventlog/pause_samples.h"

Recording *recording_open(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return recording_open_joined(path, error);
    g_autoptr(EventReader) events = event_reader_open(path, error);
    return events && event_reader_log_count(events) > 1
               ? recording_join_logs(events, error)
               : recording_read(g_steal_pointer(&events), error);
}

bool recording_clock_shift(const Recording *from, const Recording *to, int64_t *out,
                           GError **error) {
    *out = (int64_t)(from->info.wall_start - to->info.wall_start);
    if (!from->info.wall_start || !to->info.wall_start)
        return fail(error, "%s has no wall-clock time to align by; write it with +RTS -l",
                    event_reader_name(from->events));
    // The log of a program that still runs lags behind, so it may well end before ours begins.
    bool has_ended = !from->damage;
    if (*out > 0 ? (uint64_t)*out > to->duration : has_ended && -(uint64_t)*out > from->duration)
        return fail(error,
                    "%s is from another time than the recording; give the eventlog of the same run",
                    event_reader_name(from->events));
    return true;
}

uint64_t recording_gap_length(const MetricSet *set, const char *probe) {
    const Metric *gap =
        g_strcmp0(set->topic, TOPIC_PROBE_GAP) == 0 ? metric_set_find(set, probe) : NULL;
    return gap ? gap->value : 0;
}

size_t recording_process_count(const Recording *recording) {
    return g_hash_table_size(recording->sampled_processes);
}

// The Haskell process of that pid. In a container a program knows itself by another pid, so failing
// that it is the only Haskell process there is. NULL if it cannot be told.
static const SampledProcess *process_of_log(const Recording *recording, uint32_t pid) {
    const SampledProcess *same = NULL;
    const SampledProcess *any = NULL;
    size_t count = 0;
    FOR_EACH_VALUE (const SampledProcess *, process, recording->processes) {
        if (!process->runtime)
            continue;
        any = process;
        count++;
        if (process->pid == pid && (!same || process->id > same->id))
            same = process;
    }
    return same ? same : count == 1 ? any : NULL;
}

static void forget_marker_gaps(Recording *recording, const SampledProcess *process) {
    for (guint i = recording->metrics->len; i-- > 0;) {
        const MetricSet *set = &g_array_index(recording->metrics, MetricSet, i);
        if (set->process == process && recording_gap_length(set, EVENT_MARKERS) > 0)
            g_array_remove_index(recording->metrics, i);
    }
}

// If the recording has the same markers already, from probes, each would count twice. Those of the
// program's log are kept, since none of them is missed.
static void adopt_markers(Recording *recording, const Recording *program,
                          const SampledProcess *process, int64_t shift) {
    if (marker_log_count(program->markers) == 0)
        return;
    forget_marker_gaps(recording, process);
    uint64_t log_end = time_shifted(program->duration, shift);
    g_autoptr(MarkerLog) earlier = recording->markers;
    recording->markers = marker_log_create();
    g_clear_pointer(&recording->span_index, recording->span_index_destroy);
    FOR_EACH_MARKER (marker, earlier) {
        if (marker->time > log_end || (marker->process && marker->process != process))
            marker_log_add(recording->markers, marker);
    }
    FOR_EACH_MARKER (logged, program->markers) {
        Marker marker = *logged;
        marker.time = time_shifted(marker.time, shift);
        marker.process = process;
        if (marker.time <= recording->duration)
            marker_log_add(recording->markers, &marker);
    }
}

bool recording_adopt(Recording *recording, const char *path, GError **error) {
    g_autoptr(Recording) program = recording_open(path, error);
    int64_t shift;
    if (!program || !recording_clock_shift(program, recording, &shift, error))
        return false;
    const SampledProcess *process = process_of_log(recording, program->main_process.pid);
    adopt_markers(recording, program, process, shift);
    FOR_EACH_ELEMENT (const GcPause, logged, program->pauses) {
        GcPause pause = {time_shifted(logged->start, shift), time_shifted(logged->end, shift),
                         process, logged->generation};
        if (pause.start > 0 && pause.end <= recording->duration)
            g_array_append_val(recording->pauses, pause);
    }
    pauses_merge(recording->pauses);
    FOR_EACH_ENTRY (thread, label, program->labels)
        g_hash_table_insert(recording->labels, thread, (void *)text_ref(label));
    if (process)
        recording->main_process.pid = process->pid;
    return true;
}

static void add_pause(void *pauses, const Sample *sample) {
    GcPause pause;
    if (pause_of_sample(sample, &pause))
        g_array_append_val(pauses, pause);
}

const GArray *recording_pauses(Recording *recording) {
    uint32_t event = profile_info_find(&recording->info, EVENT_GC);
    if (recording->pauses->len > 0 || event == recording->info.event_count)
        return recording->pauses;
    if (!recording->sampled_pauses) {
        recording->sampled_pauses = g_array_new(false, false, sizeof(GcPause));
        recording_replay(recording, event, &(Sink){recording->sampled_pauses, add_pause});
        pauses_merge(recording->sampled_pauses);
    }
    return recording->sampled_pauses;
}
