// Creating output files safely, even as root in a directory that others can write. A file is
// written as a draft beside its destination, and takes that name only when it is committed.
#pragma once

#include "base/base.h"

typedef enum {
    OUTPUT_REPLACE,
    OUTPUT_KEEP_OLD, // an existing file becomes PATH.old
} OutputMode;

typedef struct Output Output;

// "-" is standard output; that, a device or a FIFO is written directly. A new file belongs to the
// invoking user. A symbolic link is followed only if root or that user owns it.
Output *output_create(const char *path, OutputMode mode, GError **error);
// Removes a draft that was never committed.
void output_destroy(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_destroy)

// A new descriptor to write through, which stays valid after the commit; or -1.
int output_descriptor(const Output *output, GError **error);
// Whether a commit would take the place of an earlier file.
bool output_displaces(const Output *output);
// Does nothing the second time.
bool output_commit(Output *output, GError **error);

// For a file that takes its name at once: returns a descriptor, or -1.
int output_open(const char *path, OutputMode mode, GError **error);

// Notes a file as an input of this run, which no output may then replace.
void output_protect(int fd);
// The same for a path, which may be NULL or name nothing.
void output_protect_path(const char *path);

// Explains why writing to `path` failed with `code`. Always returns false.
bool output_failed(const char *path, int code, GError **error);
// The option that errors name for choosing another path, if it is not -o.
void output_set_option(const char *option);
