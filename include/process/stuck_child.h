// A program that waits for a child to exit before it reads the child's output waits for ever, once
// the pipe between them is full.
#pragma once

#include "process/procfs.h"

typedef struct {
    pid_t pid;       // 0 if there is none
    uint64_t sleeps; // see Sleeper
    char name[16];
} StuckChild;

// A descendant that sleeps in a write to a pipe of `pid`'s, while `pid` waits for a child to exit.
StuckChild stuck_child_of(pid_t pid);

static inline bool stuck_child_has_stayed(const StuckChild *earlier, const StuckChild *later) {
    return later->pid && later->pid == earlier->pid && later->sleeps == earlier->sleeps;
}
