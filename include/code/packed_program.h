// A packer such as UPX leaves a file that only unpacks the real program into memory. Unwinding and
// naming both read the program's file, so such a program cannot be profiled.
#pragma once

#include "base/base.h"

#include <sys/types.h>

// Fails, saying what to do, if the process runs a GHC runtime that is in no file.
bool packed_program_check(pid_t pid, GError **error);
