#include "eventlog/recording_file.h"

#include "base/files.h"
#include "base/output.h"

#include <errno.h>
#include <glib-unix.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

// A reader that is this far behind, or at the end takes nothing for this long, is given up.
#define MAX_BACKLOG_BYTES (256 * MIB)
#define PATIENCE_MS 2000
#define READER_STALLED EAGAIN

RecordingFile *recording_file_create(int fd, const char *path, const ProfileInfo *info,
                                     RecordingStyle style) {
    RecordingFile *file = g_new0(RecordingFile, 1);
    struct stat status;
    file->path = g_strdup(path);
    file->fd = fd;
    file->may_block = fstat(fd, &status) != 0 || !S_ISREG(status.st_mode);
    event_writer_init(&file->events);
    event_writer_begin_log(&file->events, info);
    file->writer = recording_writer_create(&file->events, info, style);
    return file;
}

void recording_file_destroy(RecordingFile *file) {
    if (!file)
        return;
    g_clear_handle_id(&file->writable_watch, g_source_remove);
    recording_writer_destroy(file->writer);
    event_writer_clear(&file->events);
    fd_close(&file->fd);
    g_free(file->path);
    g_free(file);
}

static bool has_room(int fd, int timeout_ms) {
    int ready;
    do
        ready = poll(&(struct pollfd){fd, POLLOUT}, 1, timeout_ms);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static gboolean on_writable(int fd, GIOCondition condition, void *file) {
    recording_file_write(file, NULL);
    return G_SOURCE_CONTINUE;
}

// O_NONBLOCK would also change the pipe for other processes that share it. But a pipe that polls as
// writable takes PIPE_BUF bytes without blocking. Nothing is written after a failure, so that the
// file is cut but never garbled.
static bool write_out(RecordingFile *file, int timeout_ms, GError **error) {
    GByteArray *output = file->events.output;
    event_writer_end_block(&file->events);
    size_t done = 0;
    while (done < output->len && !file->failure && has_room(file->fd, timeout_ms)) {
        size_t size = MIN(output->len - done, file->may_block ? PIPE_BUF : SIZE_MAX);
        if (!write_all(file->fd, output->data + done, size))
            file->failure = errno;
        done += size;
    }
    file->size += done;
    if (!file->failure && output->len - done > (timeout_ms ? 0 : MAX_BACKLOG_BYTES))
        file->failure = READER_STALLED;
    g_byte_array_remove_range(output, 0, file->failure ? output->len : (guint)done);
    if (output->len == 0)
        g_clear_handle_id(&file->writable_watch, g_source_remove);
    else if (!file->writable_watch)
        file->writable_watch = g_unix_fd_add(file->fd, G_IO_OUT, on_writable, file);
    if (file->failure == READER_STALLED)
        return fail(error,
                    "cannot write %s: its reader has stopped reading, so the recording is cut "
                    "short; write to a file with -o",
                    strcmp(file->path, "-") == 0 ? "standard output" : file->path);
    return !file->failure || output_failed(file->path, file->failure, error);
}

bool recording_file_write(RecordingFile *file, GError **error) {
    return write_out(file, 0, error);
}

bool recording_file_flush(RecordingFile *file, uint64_t time, const Losses *lost, GError **error) {
    recording_writer_progress(file->writer, time, lost);
    return write_out(file, 0, error);
}

bool recording_file_finish(RecordingFile *file, uint64_t time, const Losses *lost, GError **error) {
    recording_writer_finish(file->writer, time, lost);
    return write_out(file, PATIENCE_MS, error);
}
