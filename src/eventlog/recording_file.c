#include "eventlog/recording_file.h"

#include "base/output.h"

#include <errno.h>

RecordingFile *recording_file_create(int fd, const char *path, const ProfileInfo *info) {
    RecordingFile *file = g_new0(RecordingFile, 1);
    file->path = g_strdup(path);
    file->fd = fd;
    event_writer_init(&file->events);
    event_writer_begin_log(&file->events, info);
    file->writer = recording_writer_create(&file->events, info, (RecordingStyle){WIRE_0_5});
    return file;
}

void recording_file_destroy(RecordingFile *file) {
    if (!file)
        return;
    recording_writer_destroy(file->writer);
    event_writer_clear(&file->events);
    fd_close(&file->fd);
    g_free(file->path);
    g_free(file);
}

// Nothing is written after a failure, so that the file is cut but never garbled.
static bool write_out(RecordingFile *file, GError **error) {
    file->size += file->events.output->len;
    if (!event_writer_flush(&file->events, file->failure ? -1 : file->fd) && !file->failure)
        file->failure = errno;
    return !file->failure || output_failed(file->path, file->failure, error);
}

bool recording_file_flush(RecordingFile *file, uint64_t time, const Losses *lost, GError **error) {
    recording_writer_progress(file->writer, time, lost);
    return write_out(file, error);
}

bool recording_file_finish(RecordingFile *file, uint64_t time, const Losses *lost, GError **error) {
    recording_writer_progress(file->writer, time, lost);
    event_writer_end_log(&file->events);
    return write_out(file, error);
}
