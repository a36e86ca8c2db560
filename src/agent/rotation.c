#include "agent/rotation.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/invoker.h"
#include "base/log.h"
#include "base/output.h"
#include "eventlog/recording_file.h"
#include "profile/amounts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLUSH_INTERVAL_MS 500
// Nothing else in the directory is ever removed.
#define NAME_PATTERN "ghc-spy-????????T??????.???Z.eventlog"

typedef struct {
    Destination destination;
    const char *directory;
    uint64_t max_bytes;
    const ProfileInfo *info;
    RecordingFile *file; // NULL if this interval's could not be made
    uint64_t start;
    uint64_t latest;
    Losses lost_before;
    guint timer;
    GPtrArray *files; // the names of the directory's recordings, oldest first
    uint64_t written;
    uint64_t failed;
    bool has_samples;
    bool is_failing;
} Rotation;

static uint64_t time_in_file(Rotation *rotation, uint64_t time) {
    rotation->latest = MAX(rotation->latest, time);
    return time - MIN(rotation->start, time);
}

static void on_sample(void *context, const Sample *sample) {
    Rotation *rotation = context;
    rotation->has_samples = true;
    Sample shifted = *sample;
    shifted.time = time_in_file(rotation, sample->time);
    if (rotation->file)
        recording_writer_sink(rotation->file->writer).sample(rotation->file->writer, &shifted);
}

static void on_marker(void *context, const Marker *marker) {
    Rotation *rotation = context;
    Marker shifted = *marker;
    shifted.time = time_in_file(rotation, marker->time);
    if (rotation->file)
        recording_writer_sink(rotation->file->writer).marker(rotation->file->writer, &shifted);
}

static void on_figures(void *context, const RuntimeFigures *figures) {
    Rotation *rotation = context;
    RuntimeFigures shifted = *figures;
    shifted.time = time_in_file(rotation, figures->time);
    if (rotation->file)
        recording_writer_sink(rotation->file->writer).figures(rotation->file->writer, &shifted);
}

static void on_metrics(void *context, const MetricSet *metrics) {
    Rotation *rotation = context;
    MetricSet shifted = *metrics;
    shifted.time = time_in_file(rotation, metrics->time);
    if (rotation->file)
        recording_writer_sink(rotation->file->writer).metrics(rotation->file->writer, &shifted);
}

static void on_renamed(void *context, const Location *location) {
    const RecordingFile *file = ((const Rotation *)context)->file;
    if (file)
        recording_writer_sink(file->writer).renamed(file->writer, location);
}

// Names sort by the clock, which may have been set back. So they order only the files that appeared
// since the last look, and all of those are newer than the ones that were there then.
static void update_files(Rotation *rotation) {
    g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, rotation->directory);
    g_autoptr(GHashTable) unlisted = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (char *, name, names) {
        if (g_pattern_match_simple(NAME_PATTERN, name))
            g_hash_table_add(unlisted, name);
    }
    g_autoptr(GPtrArray) earlier = rotation->files;
    rotation->files = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const char *, name, names)
        g_ptr_array_add(earlier, g_strdup(name));
    FOR_EACH (const char *, name, earlier) {
        if (g_hash_table_remove(unlisted, name))
            g_ptr_array_add(rotation->files, g_strdup(name));
    }
}

// The newest is kept, whatever its size.
static void remove_oldest(Rotation *rotation) {
    update_files(rotation);
    const GPtrArray *names = rotation->files;
    auto_fd directory = open(rotation->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    uint64_t total = 0;
    for (guint i = names->len; i-- > 0;) {
        struct stat status;
        if (fstatat(directory, names->pdata[i], &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bool is_newest = total == 0;
        total += (uint64_t)status.st_size + 1;
        if (!is_newest && total > rotation->max_bytes)
            unlinkat(directory, names->pdata[i], 0);
    }
}

static gboolean flush(void *context) {
    Rotation *rotation = context;
    if (rotation->file)
        recording_file_flush(rotation->file, time_in_file(rotation, rotation->latest), &(Losses){0},
                             NULL);
    return G_SOURCE_CONTINUE;
}

static bool open_file(Rotation *rotation, GError **error) {
    ProfileInfo info = *rotation->info;
    info.wall_start += rotation->start;
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc((gint64)(info.wall_start / SECOND));
    g_autofree char *stamp = g_date_time_format(start, "%Y%m%dT%H%M%S");
    g_autofree char *path =
        g_strdup_printf("%s/ghc-spy-%s.%03" PRIu64 "Z.eventlog", rotation->directory, stamp,
                        info.wall_start % SECOND / MILLISECOND);
    int fd = output_open(path, OUTPUT_KEEP_OLD, error);
    rotation->file =
        fd < 0 ? NULL : recording_file_create(fd, path, &info, (RecordingStyle){WIRE_0_5});
    if (!rotation->file || recording_file_flush(rotation->file, 0, &(Losses){0}, error))
        return rotation->file;
    // Without even its head, it is no recording.
    unlink(path);
    g_clear_pointer(&rotation->file, recording_file_destroy);
    return false;
}

static void end_interval(Destination *destination, uint64_t time, const Losses *lost,
                         bool is_last) {
    Rotation *rotation = (Rotation *)destination;
    g_autoptr(GError) error = NULL;
    Losses since = losses_since(&rotation->lost_before, lost);
    bool is_written =
        rotation->file &&
        recording_file_finish(rotation->file, time_in_file(rotation, time), &since, &error);
    // A run that ends with an interval would leave a file of nothing.
    if (is_written && is_last && !rotation->has_samples && rotation->written > 0)
        unlink(rotation->file->path);
    else
        ++*(is_written ? &rotation->written : &rotation->failed);
    rotation->has_samples = false;
    g_clear_pointer(&rotation->file, recording_file_destroy);
    rotation->start = time;
    rotation->lost_before = *lost;
    remove_oldest(rotation);
    if (!is_last)
        open_file(rotation, error ? NULL : &error);
    if (error && !rotation->is_failing)
        log_notice("%s", error->message);
    rotation->is_failing = error;
}

static bool has_failed(Destination *destination) {
    return ((const Rotation *)destination)->written == 0;
}

static void destroy(Destination *destination) {
    Rotation *rotation = (Rotation *)destination;
    g_clear_handle_id(&rotation->timer, g_source_remove);
    recording_file_destroy(rotation->file);
    g_ptr_array_unref(rotation->files);
    if (rotation->written + rotation->failed > 0)
        log_notice("%s: %s recording%s written, %s failed", rotation->directory,
                   spell_count(rotation->written).text, plural(rotation->written),
                   spell_count(rotation->failed).text);
    g_free(rotation);
}

static bool make_directory(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    if (g_mkdir_with_parents(path, 0755) != 0)
        return fail(error, "cannot create %s: %s; choose another --output-dir", path,
                    g_strerror(errno));
    Invoker invoker;
    auto_fd made = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (invoker_find(&invoker) && fchown(made, invoker.uid, invoker.gid) != 0)
        log_notice("%s belongs to root, since its owner cannot be changed", path);
    return true;
}

Destination *rotation_create(const char *directory, uint64_t max_bytes, const ProfileInfo *info,
                             GError **error) {
    output_set_option("--output-dir");
    Rotation *rotation = g_new(Rotation, 1);
    *rotation = (Rotation){{{rotation, on_sample, on_marker, on_figures, on_renamed, on_metrics},
                            end_interval,
                            .has_failed = has_failed,
                            destroy},
                           directory,
                           max_bytes,
                           info,
                           .timer = g_timeout_add(FLUSH_INTERVAL_MS, flush, rotation),
                           g_ptr_array_new_with_free_func(g_free)};
    update_files(rotation);
    if (make_directory(directory, error) && open_file(rotation, error))
        return &rotation->destination;
    destroy(&rotation->destination);
    return NULL;
}
