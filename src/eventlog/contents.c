#include "eventlog/contents.h"

void contents_init(Recording *recording, EventReader *events) {
    *recording = (Recording){events};
    recording->files = g_hash_table_new_full(NULL, NULL, NULL, code_file_destroy);
    recording->locations =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)location_destroy);
    recording->processes = g_hash_table_new_full(NULL, NULL, NULL, sampled_process_destroy);
    recording->sampled_processes = g_hash_table_new(NULL, NULL);
    recording->labels = g_hash_table_new_full(NULL, NULL, NULL, text_destroy);
    recording->markers = marker_log_create();
    recording->figures = g_array_new(false, false, sizeof(RuntimeFigures));
    recording->metrics = metric_sets_create();
    recording->pauses = g_array_new(false, false, sizeof(GcPause));
    recording->loss_history = g_array_new(false, false, sizeof(LossesSoFar));
    recording->parts = g_array_new(false, false, sizeof(RecordingPart));
}

void contents_clear(Recording *recording) {
    event_reader_destroy(recording->events);
    profile_info_clear(&recording->info);
    sampled_process_clear(&recording->main_process);
    g_hash_table_unref(recording->files);
    g_hash_table_unref(recording->locations);
    g_hash_table_unref(recording->processes);
    g_hash_table_unref(recording->sampled_processes);
    g_hash_table_unref(recording->labels);
    marker_log_destroy(recording->markers);
    g_clear_pointer(&recording->span_index, recording->span_index_destroy);
    g_array_unref(recording->figures);
    g_array_unref(recording->metrics);
    g_array_unref(recording->pauses);
    g_clear_pointer(&recording->sampled_pauses, g_array_unref);
    g_array_unref(recording->loss_history);
    g_array_unref(recording->parts);
    g_free(recording->damage);
}

const Location *contents_add_named_location(Recording *recording, Frame frame) {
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

// A program that is killed makes no such collection, so it is known by what it frees.
void contents_hide_exit_collections(Recording *recording) {
    g_autoptr(GHashTable) lasts = g_hash_table_new(NULL, NULL); // of the processes that exited
    FOR_EACH_ELEMENT (const MetricSet, set, recording->metrics) {
        if (strcmp(set->topic, TOPIC_EXIT) == 0)
            g_hash_table_insert(lasts, (void *)set->process, NULL);
    }
    FOR_EACH_ELEMENT (RuntimeFigures, now, recording->figures) {
        if (g_hash_table_contains(lasts, now->process))
            g_hash_table_insert(lasts, (void *)now->process, now);
    }
    g_autoptr(GHashTable) previous = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (RuntimeFigures, now, recording->figures) {
        const RuntimeFigures *last = g_hash_table_lookup(lasts, now->process);
        const RuntimeFigures *before = g_hash_table_lookup(previous, now->process);
        if (last && before &&
            memcmp(now->collections, last->collections, sizeof now->collections) == 0 &&
            now->values[FIGURE_LIVE_BYTES] < before->values[FIGURE_LIVE_BYTES] / 2)
            now->values[FIGURE_LIVE_BYTES] = before->values[FIGURE_LIVE_BYTES];
        g_hash_table_insert(previous, (void *)now->process, now);
    }
}

void pauses_merge(GArray *pauses) {
    g_array_sort(pauses, compare_leading_key);
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL); // each process's pause
    guint kept = 0;
    for (guint i = 0; i < pauses->len; i++) {
        GcPause pause = g_array_index(pauses, GcPause, i);
        GcPause *earlier = g_hash_table_lookup(latest, pause.process);
        if (earlier && pause.start <= earlier->end) {
            earlier->end = MAX(earlier->end, pause.end);
            earlier->generation = MIN(earlier->generation, pause.generation);
        } else {
            g_array_index(pauses, GcPause, kept) = pause;
            g_hash_table_insert(latest, (void *)pause.process,
                                &g_array_index(pauses, GcPause, kept++));
        }
    }
    g_array_set_size(pauses, kept);
}
