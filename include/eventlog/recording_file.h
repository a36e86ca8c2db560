// A recording being written to a file, flushed often so that a killed one stays readable. Writing
// never waits for the reader of a pipe, except briefly at the end.
#pragma once

#include "eventlog/recording_writer.h"

typedef struct {
    char *path;
    int fd;
    bool may_block;
    guint writable_watch; // while some output waits for room in a pipe
    int failure;          // the errno of the first write that failed
    uint64_t size;
    EventWriter events;
    RecordingWriter *writer;
} RecordingFile;

// Takes over `fd`.
RecordingFile *recording_file_create(int fd, const char *path, const ProfileInfo *info,
                                     RecordingStyle style);
void recording_file_destroy(RecordingFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingFile, recording_file_destroy)

// Writes out what has been encoded so far.
bool recording_file_write(RecordingFile *file, GError **error);
// Both take the time since the recording began, and the samples lost in all.
bool recording_file_flush(RecordingFile *file, uint64_t time, const Losses *lost, GError **error);
bool recording_file_finish(RecordingFile *file, uint64_t time, const Losses *lost, GError **error);
