// An OS thread of a process that is stopped, or of a core dump.
#pragma once

#include "arch/thread_registers.h"
#include "base/base.h"

#include <sys/types.h>

typedef struct {
    pid_t tid;
    ThreadRegisters registers; // only some, of a thread that was left asleep: see sleeper.h
} PausedThread;
