// Turns whatever the user names as an eventlog into a plain file that can be read many times.
#pragma once

#include "base/base.h"

#define DEFAULT_RECORDING "ghc-spy.eventlog"

// "standard input" for "-".
const char *log_input_name(const char *path);
// Returns a descriptor, or -1. A pipe is copied to a temporary file, and gzip or zstd is unpacked
// into one.
int log_input_open(const char *path, GError **error);
