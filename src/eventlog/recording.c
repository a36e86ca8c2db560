#include "eventlog/decoder.h"

#include "base/clock.h"
#include "base/log.h"

static Text rest_as_text(Cursor *cursor) {
    Bytes rest = cursor_rest(cursor);
    return text_from_bytes(rest.data, rest.size);
}

static void read_arguments(SampledProcess *process, Cursor *cursor) {
    g_autoptr(GString) command = g_string_new(cursor_string(cursor));
    g_autofree char *name = g_path_get_basename(command->str);
    while (cursor->remaining > 0)
        g_string_append_printf(command, " %s", cursor_string(cursor));
    text_replace(&process->name, text_new(name));
    text_replace(&process->command, text_new(command->str));
}

static void scan_standard_event(Recording *recording, const LogEvent *event) {
    Cursor cursor = cursor_over(event->payload);
    if (event->type == EVENT_USER_MARKER || event->type == EVENT_USER_MESSAGE) {
        if (recording->markers->len == MAX_MARKERS)
            return;
        Marker marker = {event->time, rest_as_text(&cursor), event->type == EVENT_USER_MESSAGE};
        g_array_append_val(recording->markers, marker);
        return;
    }
    uint64_t subject = cursor_big_endian(&cursor, 4);
    if (event->type == EVENT_THREAD_LABEL) {
        g_hash_table_insert(recording->labels, as_key(subject), (void *)rest_as_text(&cursor));
    } else if (event->type == EVENT_WALL_CLOCK_TIME && !recording->info.wall_start) {
        uint64_t seconds = cursor_big_endian(&cursor, 8);
        recording->info.wall_start = seconds * SECOND + cursor_big_endian(&cursor, 4) - event->time;
    } else if (event->type == EVENT_PROGRAM_ARGUMENTS) {
        read_arguments(&recording->main_process, &cursor);
    } else if (event->type == EVENT_RTS_IDENTIFIER) {
        text_replace(&recording->main_process.runtime, rest_as_text(&cursor));
    } else if (event->type == EVENT_PROCESS_ID) {
        recording->main_process.pid = (uint32_t)cursor_big_endian(&cursor, 4);
    }
}

static void destroy_decoder(void *decoder) {
    ((Decoder *)decoder)->destroy(decoder);
}

static bool scan(Recording *recording, GError **error) {
    g_autoptr(GPtrArray) decoders = g_ptr_array_new_with_free_func(destroy_decoder);
    g_ptr_array_add(decoders, record_decoder_create(recording));
    g_ptr_array_add(decoders, stack_message_decoder_create(recording));
    g_ptr_array_add(decoders, cost_centre_decoder_create(recording));
    for (LogEvent event; event_reader_next(recording->events, &event);) {
        recording->duration = MAX(recording->duration, event.time);
        scan_standard_event(recording, &event);
        FOR_EACH (Decoder *, decoder, decoders) {
            if (!decoder->scan(decoder, &event, error))
                return false;
        }
    }
    for (guint i = 0; i < decoders->len && !recording->decoder; i++) {
        Decoder *decoder = decoders->pdata[i];
        if (decoder->claim(decoder)) {
            recording->decoder = g_ptr_array_steal_index(decoders, i);
            recording->sample_counts[0] = decoder->sample_count;
        }
    }
    g_array_sort(recording->markers, compare_leading_key);
    return true;
}

Recording *recording_open(const char *path, GError **error) {
    return recording_read(event_reader_open(path, error), error);
}

Recording *recording_read(EventReader *events, GError **error) {
    g_autoptr(Recording) recording = g_new0(Recording, 1);
    recording->files = g_hash_table_new_full(NULL, NULL, NULL, code_file_destroy);
    recording->locations =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    recording->processes = g_hash_table_new_full(NULL, NULL, NULL, sampled_process_destroy);
    recording->sampled_processes = g_hash_table_new(NULL, NULL);
    recording->labels = g_hash_table_new_full(NULL, NULL, NULL, text_destroy);
    recording->markers = markers_create();
    recording->figures = g_array_new(false, false, sizeof(RuntimeFigures));
    recording->metrics = metric_sets_create();
    recording->events = events;
    if (!recording->events || !scan(recording, error))
        return NULL;
    const char *name = event_reader_name(recording->events);
    if (event_reader_damage(recording->events))
        log_notice("%s %s; reading the whole samples before that", name,
                   event_reader_damage(recording->events));
    if (recording->markers->len == MAX_MARKERS)
        log_notice("%s has more than %d markers; reading the first of them", name, MAX_MARKERS);
    return g_steal_pointer(&recording);
}

void recording_destroy(Recording *recording) {
    if (!recording)
        return;
    if (recording->decoder)
        destroy_decoder(recording->decoder);
    event_reader_destroy(recording->events);
    profile_info_clear(&recording->info);
    sampled_process_clear(&recording->main_process);
    g_hash_table_unref(recording->files);
    g_hash_table_unref(recording->locations);
    g_hash_table_unref(recording->processes);
    g_hash_table_unref(recording->sampled_processes);
    g_hash_table_unref(recording->labels);
    g_array_unref(recording->markers);
    g_array_unref(recording->figures);
    g_array_unref(recording->metrics);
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

bool recording_clock_shift(const Recording *from, const Recording *to, int64_t *out,
                           GError **error) {
    *out = (int64_t)(from->info.wall_start - to->info.wall_start);
    if (!from->info.wall_start || !to->info.wall_start)
        return fail(error, "%s has no wall-clock time to align by; write it with +RTS -l",
                    event_reader_name(from->events));
    // The log of a program that still runs lags behind, so it may well end before ours begins.
    bool has_ended = !event_reader_damage(from->events);
    if (*out > 0 ? (uint64_t)*out > to->duration : has_ended && -(uint64_t)*out > from->duration)
        return fail(error,
                    "%s is from another time than the recording; give the eventlog of the same run",
                    event_reader_name(from->events));
    return true;
}

size_t recording_process_count(const Recording *recording) {
    return g_hash_table_size(recording->sampled_processes);
}

static bool has_process(const Recording *recording, uint32_t pid) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, recording->processes);
    for (const SampledProcess *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);) {
        if (process->pid == pid)
            return true;
    }
    return false;
}

bool recording_adopt(Recording *recording, const Recording *program, GError **error) {
    int64_t shift;
    if (!recording_clock_shift(program, recording, &shift, error))
        return false;
    for (guint i = 0; i < program->markers->len; i++) {
        Marker marker = g_array_index(program->markers, Marker, i);
        marker.time = time_shifted(marker.time, shift);
        marker.process = NULL; // it belongs to the other recording
        text_ref(marker.text);
        g_array_append_val(recording->markers, marker);
    }
    g_array_sort(recording->markers, compare_leading_key);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, program->labels);
    for (void *thread, *label; g_hash_table_iter_next(&iterator, &thread, &label);)
        g_hash_table_insert(recording->labels, thread, (void *)text_ref(label));
    // In a container the program knows itself by another pid.
    if (has_process(recording, program->main_process.pid))
        recording->main_process.pid = program->main_process.pid;
    return true;
}

const Location *recording_add_named_location(Recording *recording, Frame frame) {
    Location *location = g_new(Location, 1);
    *location = (Location){.id = g_hash_table_size(recording->locations) + 1,
                           .is_stg = true,
                           .frame_count = 1,
                           .frames = g_memdup2(&frame, sizeof frame)};
    while (g_hash_table_contains(recording->locations, as_key(location->id)))
        location->id++;
    g_hash_table_insert(recording->locations, as_key(location->id), location);
    return location;
}

void frame_set_ghc_position(Frame *frame, const char *position) {
    const char *colon = strchr(position, ':');
    if (!colon || colon == position)
        return;
    char *rest;
    frame->source = text_from_bytes(position, (size_t)(colon - position));
    frame->line = (uint32_t)g_ascii_strtoull(colon + 1 + (colon[1] == '('), &rest, 10);
    frame->column = *rest ? (uint32_t)g_ascii_strtoull(rest + 1, NULL, 10) : 0;
}
