// Stops all threads of a process, so that its memory can be read at one instant.
#pragma once

#include "arch/thread_registers.h"

#include <sys/types.h>

typedef struct {
    pid_t tid;
    ThreadRegisters registers;
} FrozenThread;

// Of FrozenThread. Releasing the array resumes them.
GArray *freeze_process(pid_t pid, GError **error);
