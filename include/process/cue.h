// Has a thread that we trace stop by itself, just after it writes to a chosen word.
#pragma once

#include "base/base.h"

#include <sys/types.h>

// `directory` is the thread's, in /proc. The cue lasts as long as the descriptor, which is -1 if
// the kernel or the CPU cannot give one.
int cue_open(pid_t thread, int directory, uint64_t address);
