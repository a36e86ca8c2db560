// Creating output files safely, even as root in a directory that others can write.
#pragma once

#include "base/base.h"

typedef enum {
    OUTPUT_REPLACE,
    OUTPUT_KEEP_OLD, // an existing file becomes PATH.old
} OutputMode;

// Returns a descriptor for a new file that belongs to the invoking user, or -1.
// "-" is standard output. A symbolic link is followed only if root or that user owns it.
int output_open(const char *path, OutputMode mode, GError **error);

// Explains why writing to `path` failed with `code`. Always returns false.
bool output_failed(const char *path, int code, GError **error);
