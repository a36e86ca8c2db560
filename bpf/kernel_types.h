// The few kernel fields that we read. libbpf relocates them to the running kernel's layout.
#pragma once

#include "arch/bpf.h"

#include <linux/types.h>

#define RELOCATED __attribute__((preserve_access_index))

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define MAX_PID_NAMESPACE_LEVEL 32

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct mm_struct {
    unsigned long start_code;
    unsigned long end_code;
    unsigned long end_data;
    unsigned long start_stack;
} RELOCATED;

typedef struct {
    int counter;
} RELOCATED atomic_t;

struct signal_struct {
    atomic_t live;
    int group_exit_code;
    struct mm_struct *oom_mm; // set once the kernel has chosen the process, for lack of memory
    unsigned long long sum_sched_runtime;
} RELOCATED;

struct sched_entity {
    __u64 sum_exec_runtime;
} RELOCATED;

struct task_struct {
    unsigned int flags;
    struct mm_struct *mm;
    unsigned int in_execve : 1;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct completion *vfork_done;
    struct sched_entity se;
    __u64 start_boottime;
    __u64 self_exec_id;
    struct task_struct *real_parent;
    struct files_struct *files;
    unsigned long nvcsw; // how often it has gone to sleep
    char comm[16];
    struct thread_struct thread;
} RELOCATED;
