// Opening and mapping files that someone else controls.
#pragma once

#include "base/bytes.h"

// Stands for our own root directory where a function takes a target's.
#define OWN_ROOT (-1)

// Opens `path` with `root` as its root directory: no link leads outside.
int open_in_root(int root, const char *path, int flags);
// Opens for reading, but never a FIFO or a device, whose opening may block or act.
int open_regular_file(int root, const char *path);
// The names in a directory, sorted; empty if it cannot be read.
GPtrArray *list_directory(int root, const char *path);

// Maps a whole file privately. If the file is truncated later, the lost part reads as zeros.
bool map_file(int fd, Bytes *out);
void unmap_file(Bytes *mapped);
// Gives back the memory of pages that a long scan touched.
void release_pages(Bytes mapped);

bool write_all(int fd, const void *data, size_t size);
