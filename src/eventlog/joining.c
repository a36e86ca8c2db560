// The parts are written again as one temporary recording, so that only one is open at a time.
// Each numbers its files, locations and processes in its own way.
#include "eventlog/joining.h"

#include "base/files.h"
#include "base/log.h"
#include "eventlog/recording_file.h"

#include <errno.h>
#include <unistd.h>

#define FLUSH_BYTES MIB

typedef struct {
    RecordingFile *output; // NULL before the first part
    Sink sink;
    ProfileInfo info;
    uint64_t duration;
    Losses lost;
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
    g_hash_table_unref(joiner->files);
    g_hash_table_unref(joiner->locations);
    g_hash_table_unref(joiner->processes);
    g_hash_table_unref(joiner->copies);
    g_ptr_array_unref(joiner->stack);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Joiner, joiner_clear)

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
    char *key = g_strdup_printf("%u %" PRIx64 " %d %u %s", file ? file->id : 0, location->offset,
                                location->is_stg, file ? 0 : frame->line,
                                file && frame->kind != FRAME_KERNEL ? "" : frame->name);
    uint32_t id;
    Location *copy = entry_for(joiner->locations, key, sizeof *copy, &id);
    if (!id && location_innermost(copy)->quality >= frame->quality)
        return copy;
    g_autoptr(GArray) frames = frames_create();
    for (uint32_t i = 0; i < location->frame_count; i++)
        g_array_append_vals(frames, (Frame[]){frame_copy(&location->frames[i])}, 1);
    *copy = (Location){id ? id : copy->id, file,           location->offset,  location->procedure,
                       location->is_stg,   location->role, copy->frame_count, copy->frames};
    location_set_frames(copy, frames);
    joiner->sink.renamed(joiner->sink.context, copy);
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
        *copy = (SampledProcess){id,
                                 process->pid,
                                 text_ref(process->name),
                                 text_ref(process->command),
                                 NULL,
                                 text_ref(process->container)};
    if (process->runtime)
        text_replace(&copy->runtime, text_ref(process->runtime));
    g_hash_table_insert(joiner->copies, (void *)process, copy);
    return copy;
}

static void copy_sample(void *context, const Sample *sample) {
    Joiner *joiner = context;
    g_ptr_array_set_size(joiner->stack, (gint)sample->depth);
    for (size_t i = 0; i < sample->depth; i++) {
        Location *location = g_hash_table_lookup(joiner->copies, sample->stack[i]);
        if (!location) {
            location = copy_location(joiner, sample->stack[i]);
            g_hash_table_insert(joiner->copies, (void *)sample->stack[i], location);
        }
        joiner->stack->pdata[i] = location;
    }
    Sample copy = *sample;
    copy.time += joiner->shift;
    copy.process = copy_process(joiner, sample->process);
    copy.stack = (const Location *const *)joiner->stack->pdata;
    recording_writer_add(joiner->output->writer, &copy, NULL);
    if (joiner->output->events.output->len > FLUSH_BYTES)
        recording_file_flush(joiner->output, copy.time, &joiner->lost, NULL);
}

static void copy_part(Joiner *joiner, Recording *part) {
    joiner->shift = part->info.wall_start > joiner->info.wall_start
                        ? part->info.wall_start - joiner->info.wall_start
                        : joiner->duration;
    joiner->duration = MAX(joiner->duration, joiner->shift + part->duration);
    for (uint32_t event = 0; event < part->info.event_count; event++) {
        joiner->lost.by_event[event] += part->lost.by_event[event];
        recording_replay(part, event, &(Sink){joiner, copy_sample});
    }
    for (guint i = 0; i < part->markers->len; i++) {
        Marker marker = g_array_index(part->markers, Marker, i);
        marker.time += joiner->shift;
        marker.process = marker.process ? copy_process(joiner, marker.process) : NULL;
        joiner->sink.marker(joiner->sink.context, &marker);
    }
    for (guint i = 0; i < part->figures->len; i++) {
        RuntimeFigures figures = g_array_index(part->figures, RuntimeFigures, i);
        figures.time += joiner->shift;
        figures.process = copy_process(joiner, figures.process);
        joiner->sink.figures(joiner->sink.context, &figures);
    }
    for (guint i = 0; i < part->metrics->len; i++) {
        MetricSet metrics = g_array_index(part->metrics, MetricSet, i);
        metrics.time += joiner->shift;
        metrics.process = copy_process(joiner, metrics.process);
        joiner->sink.metrics(joiner->sink.context, &metrics);
    }
    g_hash_table_remove_all(joiner->copies);
}

static bool begin(Joiner *joiner, const ProfileInfo *info, GError **error) {
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("ghc-spy-XXXXXX", &path, NULL);
    if (fd < 0)
        return fail(error, "cannot join recordings in %s: %s; set TMPDIR to a directory with room",
                    g_get_tmp_dir(), g_strerror(errno));
    unlink(path);
    joiner->info = profile_info_copy(info);
    joiner->output = recording_file_create(fd, g_get_tmp_dir(), info);
    joiner->sink = recording_writer_sink(joiner->output->writer);
    return true;
}

static char *event_list(const ProfileInfo *info) {
    GString *list = g_string_new(NULL);
    for (uint32_t i = 0; i < info->event_count; i++)
        g_string_append_printf(list, "%s%s", i ? "," : "", or_empty(info->events[i].name));
    return g_string_free(list, false);
}

static bool add_part(Joiner *joiner, const char *path, GError **error) {
    g_autoptr(GError) unread = NULL;
    g_autoptr(Recording) part = recording_open(path, &unread);
    if (!part)
        log_notice("left out: %s", unread->message);
    if (!part || !part->decoder)
        return true;
    if (!joiner->output && !begin(joiner, &part->info, error))
        return false;
    g_autofree char *own = event_list(&part->info);
    g_autofree char *earlier = event_list(&joiner->info);
    if (part->info.event_count != joiner->info.event_count || strcmp(own, earlier) != 0)
        return fail(error, "%s measures %s, but those before it %s; name one eventlog", path, own,
                    earlier);
    copy_part(joiner, part);
    return true;
}

Recording *recording_open_joined(const char *directory, GError **error) {
    g_auto(Joiner) joiner = {
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, code_file_destroy),
        .locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)location_destroy),
        .processes =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sampled_process_destroy),
        .copies = g_hash_table_new(NULL, NULL),
        .stack = g_ptr_array_new()};
    g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, directory);
    FOR_EACH (const char *, name, names) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        if (g_str_has_suffix(name, ".eventlog") && !add_part(&joiner, path, error))
            return NULL;
    }
    if (!joiner.output) {
        fail(error,
             "%s holds no recording that can be read; name an eventlog, or a directory of them",
             directory);
        return NULL;
    }
    if (!recording_file_finish(joiner.output, joiner.duration, &joiner.lost, error))
        return NULL;
    return recording_read(event_reader_adopt(fd_steal(&joiner.output->fd), directory, error),
                          error);
}
