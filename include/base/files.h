// Opening and mapping files that someone else controls.
#pragma once

#include "base/bytes.h"

#include <sys/stat.h>

// Stands for our own root directory where a function takes a target's.
#define OWN_ROOT (-1)

// Opens `path` with `root` as its root directory: no link leads outside.
int open_in_root(int root, const char *path, int flags);
// Opens for reading, but never a FIFO or a device, whose opening may block or act.
int open_regular_file(int root, const char *path);
// The names in a directory, sorted; empty if it cannot be read.
GPtrArray *list_directory(int root, const char *path);

// Makes this thread open files with the rights of `user`, if we are root. Returns the previous one.
uid_t files_act_as(uid_t user);
// Whether a file may name the code of a binary that belongs to `owner`. Any other user's could be
// planted, as in /tmp, or by a mount in that user's own namespace.
bool file_is_trusted_by(const struct stat *status, uid_t owner);
// Whether it is huge, but nearly all holes. Such a file costs its maker nothing, and us hours.
bool file_is_mostly_holes(const struct stat *status);

// Maps a whole file privately, followed by zeros, so that a string in it always ends. If the file
// is truncated later, the lost part reads as zeros; if it is rewritten, the new bytes show.
bool map_file(int fd, Bytes *out);
void unmap_file(Bytes *mapped);
// Keeps a part of a mapped file as it is now, whatever is later written to the file.
bool freeze_pages(Bytes part);
// Gives back the memory of pages that a long scan touched.
void release_pages(Bytes mapped);

bool write_all(int fd, const void *data, size_t size);
// A file with no name, in TMPDIR; or -1, and errno says why.
int temporary_file_open(void);
