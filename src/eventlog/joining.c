// The parts are written again as one temporary recording, so that only one is open at a time.
// Each numbers its files, locations and processes in its own way.
#include "eventlog/joining.h"

#include "base/files.h"
#include "base/log.h"
#include "eventlog/recording_file.h"

#include <errno.h>

#define FLUSH_BYTES MIB

typedef struct {
    RecordingFile *output; // NULL before the first part
    ProfileInfo info;
    uint64_t duration;
    Losses lost;
    Checks checks; // of each part by itself, since nothing was sampled between them
    GArray *parts;
    bool is_out_of_order;
    char *damage;      // of the first part that has any
    GHashTable *files; // these three by a text that is the same in every part
    GHashTable *locations;
    GHashTable *processes;

    uint64_t shift;     // of the part being read
    GHashTable *copies; // of its locations and processes
    GPtrArray *stack;
} Joiner;

static void joiner_clear(Joiner *joiner) {
    recording_file_destroy(joiner->output);
    profile_info_clear(&joiner->info);
    g_array_unref(joiner->parts);
    g_free(joiner->damage);
    g_hash_table_unref(joiner->files);
    g_hash_table_unref(joiner->locations);
    g_hash_table_unref(joiner->processes);
    g_hash_table_unref(joiner->copies);
    g_ptr_array_unref(joiner->stack);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Joiner, joiner_clear)

static Sink sink_of(const Joiner *joiner) {
    return recording_writer_sink(joiner->output->writer);
}

// Takes over the key. `id` is set if the entry is new, and then all zeroes.
static void *entry_for(GHashTable *table, char *owned, size_t size, uint32_t *id) {
    g_autofree char *key = owned;
    void *entry = g_hash_table_lookup(table, key);
    *id = entry ? 0 : g_hash_table_size(table) + 1;
    if (!entry) {
        entry = g_malloc0(size);
        g_hash_table_insert(table, g_steal_pointer(&key), entry);
    }
    return entry;
}

static const CodeFile *copy_file(const Joiner *joiner, const CodeFile *file) {
    uint32_t id;
    CodeFile *copy = entry_for(
        joiner->files, g_strdup_printf("%s %s", or_empty(file->build_id), or_empty(file->path)),
        sizeof *copy, &id);
    if (id)
        *copy =
            (CodeFile){id, text_ref(file->name), text_ref(file->path), text_ref(file->build_id)};
    return copy;
}

// A later part may know a better name. The kernel's addresses hold only until it restarts.
static Location *copy_location(const Joiner *joiner, const Location *location) {
    const CodeFile *file = location->file ? copy_file(joiner, location->file) : NULL;
    const Frame *frame = location_innermost(location);
    char *key =
        g_strdup_printf("%u %" PRIx64 " %d %u %s", file ? file->id : 0, location->offset,
                        location->is_stg + 2 * location->is_inferred, file ? 0 : frame->line,
                        file && frame->kind != FRAME_KERNEL ? "" : frame->name);
    uint32_t id;
    Location *copy = entry_for(joiner->locations, key, sizeof *copy, &id);
    if (!id && location_innermost(copy)->quality >= frame->quality)
        return copy;
    g_autoptr(GArray) frames = frames_create();
    for (uint32_t i = 0; i < location->frame_count; i++)
        g_array_append_vals(frames, (Frame[]){frame_copy(&location->frames[i])}, 1);
    *copy = (Location){id ? id : copy->id, file,
                       location->offset,   location->procedure,
                       location->is_stg,   location->is_inferred,
                       location->role,     copy->frame_count,
                       copy->frames};
    location_set_frames(copy, frames);
    sink_of(joiner).renamed(joiner->output->writer, copy);
    return copy;
}

static SampledProcess *copy_process(const Joiner *joiner, const SampledProcess *process) {
    SampledProcess *copy = g_hash_table_lookup(joiner->copies, process);
    if (copy)
        return copy;
    uint32_t id;
    copy = entry_for(joiner->processes,
                     g_strdup_printf("%u %s %s", process->pid, or_empty(process->name),
                                     or_empty(process->command)),
                     sizeof *copy, &id);
    if (id)
        *copy = sampled_process_copy(process, id);
    if (process->runtime)
        text_replace(&copy->runtime, text_ref(process->runtime));
    g_hash_table_insert(joiner->copies, (void *)process, copy);
    return copy;
}

static Location *location_in_whole(const Joiner *joiner, const Location *location) {
    Location *copy = g_hash_table_lookup(joiner->copies, location);
    if (!copy) {
        copy = copy_location(joiner, location);
        g_hash_table_insert(joiner->copies, (void *)location, copy);
    }
    return copy;
}

static void write_if_much(const Joiner *joiner) {
    if (joiner->output->events.output->len > FLUSH_BYTES)
        recording_file_write(joiner->output, NULL);
}

static void copy_sample(void *context, const Sample *sample) {
    Joiner *joiner = context;
    g_ptr_array_set_size(joiner->stack, (gint)sample->depth);
    for (size_t i = 0; i < sample->depth; i++)
        joiner->stack->pdata[i] = location_in_whole(joiner, sample->stack[i]);
    Sample copy = *sample;
    copy.thunk = sample->thunk ? location_in_whole(joiner, sample->thunk) : NULL;
    copy.time += joiner->shift;
    copy.process = copy_process(joiner, sample->process);
    copy.stack = (const Location *const *)joiner->stack->pdata;
    sink_of(joiner).sample(joiner->output->writer, &copy);
    write_if_much(joiner);
}

static void copy_losses(Joiner *joiner, const Recording *part) {
    Losses before = joiner->lost;
    FOR_EACH_ELEMENT (const LossesSoFar, change, part->loss_history) {
        for (size_t event = 0; event < MAX_EVENTS; event++)
            joiner->lost.by_event[event] = before.by_event[event] + change->lost.by_event[event];
        recording_writer_progress(joiner->output->writer, joiner->shift + change->time,
                                  &joiner->lost);
    }
}

// Time starts with the first part, so one that is older has no place of its own.
static void copy_part(Joiner *joiner, Recording *part) {
    if (part->info.wall_start < joiner->info.wall_start && !joiner->is_out_of_order) {
        joiner->is_out_of_order = true;
        log_notice("%s is older than the first recording, but is placed after it; for true times "
                   "of day, join or name them oldest first",
                   event_reader_name(part->events));
    }
    joiner->shift = part->info.wall_start > joiner->info.wall_start
                        ? part->info.wall_start - joiner->info.wall_start
                        : joiner->duration;
    joiner->duration = MAX(joiner->duration, joiner->shift + part->duration);
    g_array_append_vals(joiner->parts,
                        &(RecordingPart){joiner->shift, joiner->shift + part->duration}, 1);
    for (uint32_t event = 0; event < part->info.event_count; event++)
        recording_replay(part, event, &(Sink){joiner, copy_sample});
    copy_losses(joiner, part);
    checks_add(&joiner->checks, &part->checks);
    for (guint i = 0; i < part->pauses->len; i++) {
        GcPause pause = g_array_index(part->pauses, GcPause, i);
        recording_writer_pause(
            joiner->output->writer,
            &(GcPause){pause.start + joiner->shift, pause.end + joiner->shift,
                       pause.process ? copy_process(joiner, pause.process) : NULL,
                       pause.generation});
    }
    FOR_EACH_MARKER (own, part->markers) {
        Marker marker = *own;
        marker.time += joiner->shift;
        marker.process = marker.process ? copy_process(joiner, marker.process) : NULL;
        sink_of(joiner).marker(joiner->output->writer, &marker);
        write_if_much(joiner);
    }
    for (guint i = 0; i < part->figures->len; i++) {
        RuntimeFigures figures = g_array_index(part->figures, RuntimeFigures, i);
        figures.time += joiner->shift;
        figures.process = copy_process(joiner, figures.process);
        sink_of(joiner).figures(joiner->output->writer, &figures);
    }
    for (guint i = 0; i < part->metrics->len; i++) {
        MetricSet metrics = g_array_index(part->metrics, MetricSet, i);
        metrics.time += joiner->shift;
        metrics.process = copy_process(joiner, metrics.process);
        sink_of(joiner).metrics(joiner->output->writer, &metrics);
    }
    g_hash_table_remove_all(joiner->copies);
}

static bool begin(Joiner *joiner, const ProfileInfo *info, GError **error) {
    int fd = temporary_file_open();
    if (fd < 0) {
        fail(error, "cannot join recordings in %s: %s; set TMPDIR to a directory with room",
             g_get_tmp_dir(), g_strerror(errno));
        return false;
    }

    joiner->info = profile_info_copy(info);
    joiner->output = recording_file_create(
        fd, g_get_tmp_dir(), info, (RecordingStyle){.omits_stacks = true, .is_temporary = true});
    return true;
}

static void note_damage(Joiner *joiner, const char *damage) {
    if (damage && !joiner->damage)
        joiner->damage = g_strconcat("has a part that ", damage, NULL);
}

// Takes over `events`, which is NULL if `*unread` says why.
static bool add_part(Joiner *joiner, EventReader *events, GError **unread, GError **error) {
    g_autoptr(Recording) part = recording_read(events, unread);
    note_damage(joiner, part ? part->damage : "cannot be read");
    if (!part)
        log_notice("left out: %s", (*unread)->message);
    else if (!part->decoder)
        log_notice("left out: %s holds no samples", event_reader_name(events));
    if (!part || !part->decoder)
        return true;
    if (!joiner->output && !begin(joiner, &part->info, error))
        return false;
    g_autofree char *own = profile_info_event_list(&part->info, ",");
    g_autofree char *earlier = profile_info_event_list(&joiner->info, ",");
    if (part->info.event_count != joiner->info.event_count || strcmp(own, earlier) != 0)
        return fail(error, "%s measures %s, but those before it %s; name one eventlog",
                    event_reader_name(events), own, earlier);
    copy_part(joiner, part);
    return true;
}

static bool add_logs(Joiner *joiner, const EventReader *file, GError **error) {
    for (size_t i = 0; i < event_reader_log_count(file); i++) {
        g_autoptr(GError) unread = NULL;
        if (!add_part(joiner, event_reader_open_log(file, i, &unread), &unread, error))
            return false;
    }
    return true;
}

static Joiner joiner_make(void) {
    return (Joiner){
        .parts = g_array_new(false, false, sizeof(RecordingPart)),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, code_file_destroy),
        .locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)location_destroy),
        .processes =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sampled_process_destroy),
        .copies = g_hash_table_new(NULL, NULL),
        .stack = g_ptr_array_new()};
}

static Recording *finish(Joiner *joiner, const char *name, GError **error) {
    if (!joiner->output) {
        fail(error,
             "%s holds no recording that can be read; name an eventlog, or a directory of them",
             name);
        return NULL;
    }
    if (!recording_file_finish(joiner->output, joiner->duration, &joiner->lost, error))
        return NULL;
    Recording *whole =
        recording_read(event_reader_adopt(fd_steal(&joiner->output->fd), name, error), error);
    if (whole) {
        g_array_append_vals(whole->parts, joiner->parts->data, joiner->parts->len);
        whole->checks = joiner->checks;
        whole->damage = whole->damage ? whole->damage : g_steal_pointer(&joiner->damage);
    }
    return whole;
}

Recording *recording_join_logs(const EventReader *file, GError **error) {
    g_auto(Joiner) joiner = joiner_make();
    return add_logs(&joiner, file, error) ? finish(&joiner, event_reader_name(file), error) : NULL;
}

static bool is_name_of_log(const char *name) {
    return g_str_has_suffix(name, ".eventlog") || g_str_has_suffix(name, ".eventlog.gz") ||
           g_str_has_suffix(name, ".eventlog.zst");
}

// zstd keeps the file that it compresses, and the same samples must not count twice.
static bool is_compressed_copy(const char *path) {
    g_autofree char *plain = g_strndup(path, (size_t)(strrchr(path, '.') - path));
    return g_str_has_suffix(plain, ".eventlog") && g_file_test(plain, G_FILE_TEST_EXISTS);
}

Recording *recording_open_joined(const char *directory, GError **error) {
    g_auto(Joiner) joiner = joiner_make();
    g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, directory);
    FOR_EACH (const char *, name, names) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (!is_name_of_log(name) || is_compressed_copy(path))
            continue;
        g_autoptr(GError) unread = NULL;
        g_autoptr(EventReader) file = event_reader_open(path, &unread);
        if (file ? !add_logs(&joiner, file, error) : !add_part(&joiner, NULL, &unread, error))
            return NULL;
    }
    return finish(&joiner, directory, error);
}
