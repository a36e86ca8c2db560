// A process between two execs. Immutable and counted.
#pragma once

#include "base/memory.h"

#include <sys/types.h>

typedef struct {
    uint64_t serial; // never reused
    pid_t pid;
    char *name;
    char *command;    // NULL if the process was gone before we could read it
    char *container;  // its container's id, or NULL
    uint64_t started; // its fork or exec, by the clock; 0 unless that was seen
    bool is_fork;     // it began as a copy of its parent
} Process;

// `name` is the kernel's name for the process, or NULL to ask /proc.
Process *process_create(pid_t pid, const char *name);
// One that is not running, of which /proc knows nothing.
Process *process_create_past(pid_t pid, const char *name);
Process *process_fork(const Process *parent, pid_t pid);
Process *process_ref(Process *process);
void process_unref(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_unref)

// The memory of a running process, read without stopping it.
Memory process_memory(pid_t pid);

// False for a zombie too, until it has been waited for.
bool process_is_gone(pid_t pid);

// Whether it is the child of a vfork, which runs in its parent's memory until it execs.
bool process_borrows_memory(pid_t pid);

// Explains why `pid` cannot be profiled, if it is missing, a thread, or closed to us.
bool process_check(pid_t pid, GError **error);

// The 64 hexadecimal digits that container runtimes put in a cgroup's path, or NULL.
char *container_id_in(const char *cgroups);
