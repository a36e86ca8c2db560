// A program that waits for a child to exit before it reads the child's output waits for ever, once
// the pipe between them is full.
#pragma once

#include "process/procfs.h"

typedef struct {
    pid_t pid;       // 0 if there is none
    uint64_t sleeps; // see Sleeper
    uint64_t parent_cpu_time;
    char name[16];
} StuckChild;

// A descendant that sleeps in a write to a pipe of `pid`'s, while `pid` waits for a child to exit.
StuckChild stuck_child_of(pid_t pid);

// Another thread may be reading the pipe. So the child must stay in one sleep from one look to the
// next, while its parent does no work.
bool stuck_child_has_stayed(const StuckChild *earlier, const StuckChild *later);
