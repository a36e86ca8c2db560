// Stops all threads of a process, so that its memory can be read at one instant.
#pragma once

#include "base/base.h"

#include <sys/types.h>
#include <sys/user.h>

typedef struct {
    pid_t tid;
    struct user_regs_struct registers;
} FrozenThread;

// Of FrozenThread. Releasing the array resumes them.
GArray *freeze_process(pid_t pid, GError **error);
