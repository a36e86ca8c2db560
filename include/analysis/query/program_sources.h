// Finds the source files that a recording's frames name.
#pragma once

#include "base/base.h"

// The lines of the file, or NULL if it is not found or is no source code. It is looked for in
// each of `directories` and in those above them.
char **source_file_read(const char *source, const GPtrArray *directories);
