// The system call that the C library has no function for.
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

// A descriptor, or -1 with errno set.
static inline int perf_event_open(struct perf_event_attr *attributes, pid_t thread, int cpu) {
    attributes->size = sizeof *attributes;
    return (int)syscall(SYS_perf_event_open, attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}
