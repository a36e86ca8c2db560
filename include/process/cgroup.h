// The limits that cgroups, of version 1 or 2, put on a process.
#pragma once

#include "base/base.h"

#include <sys/types.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

// One of a process's cgroups, or one above it. A limit on any of them holds.
typedef struct {
    char *directory;
    bool is_version_1;
} CgroupLevel;

// Of CgroupLevel, for the controller "cpu" or "memory". `membership` is the text of
// /proc/PID/cgroup, and `root` is where the cgroups are mounted.
GArray *cgroup_levels(const char *membership, const char *root, const char *controller);
GArray *cgroup_levels_of(pid_t pid, const char *controller);

// The number after `key` in a file, or `otherwise`.
uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t otherwise);

// In bytes; UINT64_MAX if there is none.
uint64_t cgroup_memory_limit(const CgroupLevel *level);

typedef struct {
    uint64_t limit; // UINT64_MAX if there is none
    uint64_t used;  // without cached pages of files, which the kernel takes back before it kills
} MemoryUse;

MemoryUse cgroup_memory_use(const CgroupLevel *level);

typedef struct {
    uint64_t quota; // the CPU time that it may use in each period; 0 if that has no limit
    uint64_t period;
    // Since it was made: how often it ran out, and how long its threads then waited on each CPU.
    uint64_t throttled_periods;
    uint64_t throttled_time;
} CpuQuota;

// Takes the levels that have no quota out of `levels`, so that the next reading is cheap.
CpuQuota cgroup_cpu_quota(GArray *levels);
