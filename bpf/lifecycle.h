// Follows the targets' forks, execs and exits, for sampler.bpf.c.
//
// Part of a process's memory is copied as it exits or execs. That is how a run of any length gets
// its true totals: the runtime's statistics are complete only then.
#pragma once

#include "probe_meter.h"
#include "runtime_facts.h"

// No program that holds GHC's runtime has less code.
#define SMALLEST_HASKELL_CODE (400 * 1024)
#define MOST_REPEATED_READS 256
#define EXIT_SIGNAL_BITS 0x7f // of a wait status

const volatile __u8 follows_children;

CAPTURE_INLINE void note_child_exit(struct task_struct *task); // in waits.h

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} exec_times SEC(".maps"); // when each target began its latest exec

typedef struct {
    const RuntimeFacts *facts;
    __u64 words;
    __u64 address; // of the count that has yet to be read, or 0
} AllocationSum;

// After a fork, a page is unmapped for a moment while it is copied, which our own reading of it
// brings about, so a read that fails is tried again.
static long try_adding_words(__u64 attempt, AllocationSum *sum) {
    __u64 words;
    if (bpf_probe_read_user(&words, sizeof words, (const void *)sum->address) != 0)
        return LOOP_GO_ON;
    sum->words += words;
    sum->address = 0;
    return LOOP_STOP;
}

// It goes by the loop's own index. The verifier of Linux 6.12 would follow a counter of ours
// through all its values, and give up.
static long add_allocated_words(__u64 index, AllocationSum *sum) {
    sum->address =
        sum->facts->capabilities[index % MAX_NOTED_CAPABILITIES] + sum->facts->allocated_offset;
    bpf_loop(MOST_REPEATED_READS, try_adding_words, sum, 0);
    return sum->address ? LOOP_STOP : LOOP_GO_ON;
}

// 0 if it cannot be read.
CAPTURE_INLINE __u64 allocated_bytes(const RuntimeFacts *facts) {
    AllocationSum sum = {facts};
    bpf_loop(facts->capability_count, add_allocated_words, &sum, 0);
    return sum.address ? 0 : sum.words * WORD;
}

typedef struct {
    Snapshot snapshot;
    SnapshotRegion region;
    __u8 bytes[EXIT_COPY_BYTES];
} VariablesRecord;

// A process may fork or end before user space has seen it. If it holds a runtime, the variables of
// that follow the program's data. Such a guess must leave room in the ring for samples.
CAPTURE_INLINE __u64 variables_address(struct task_struct *task, __u32 pid) {
    const RuntimeFacts *facts = bpf_map_lookup_elem(&runtime_facts, &pid);
    if (facts)
        return facts->exit_copy;
    struct mm_struct *memory = task->mm;
    return memory->end_code - memory->start_code >= SMALLEST_HASKELL_CODE && !task->vfork_done &&
                   bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA) <
                       bpf_ringbuf_query(&snapshots, BPF_RB_RING_SIZE) / 2
               ? memory->end_data & -(__u64)CAPTURE_PAGE_BYTES
               : 0;
}

// The kernel has added up the time of the threads that are gone, but the main one goes last.
CAPTURE_INLINE __u64 process_cpu_time(struct task_struct *task) {
    struct task_struct *leader = task->group_leader;
    return task->signal->sum_sched_runtime + leader->se.sum_exec_runtime +
           (task == leader ? 0 : task->se.sum_exec_runtime);
}

CAPTURE_INLINE void describe_exit(Snapshot *snapshot, struct task_struct *task, __u32 pid) {
    __builtin_memset(snapshot, 0, offsetof(Snapshot, threads));
    identify(snapshot, task, pid);
    snapshot->kind = SNAPSHOT_EXIT;
    snapshot->flags = task->signal->group_exit_code & EXIT_SIGNAL_BITS ? SNAPSHOT_KILLED : 0;
    if (is_in_exec(task))
        snapshot->flags |= SNAPSHOT_EXECS;
    snapshot->weight = process_cpu_time(task);
}

// A process may have its runtime in a library, and end before user space has said where. Then the
// recording must at least say that its totals are missing.
CAPTURE_INLINE void tell_of_exit(struct task_struct *task, __u32 pid) {
    if (!bpf_map_lookup_elem(&followed, &pid) || task->vfork_done ||
        bpf_map_lookup_elem(&runtime_facts, &pid))
        return;
    Snapshot *snapshot = bpf_ringbuf_reserve(&snapshots, sizeof *snapshot, 0);
    if (!snapshot)
        return;
    describe_exit(snapshot, task, pid);
    snapshot->size = sizeof *snapshot;
    bpf_ringbuf_submit(snapshot, wakeup_after(0));
}

// On older kernels the variables are copied as the exit begins, when its status is not yet settled.
CAPTURE_INLINE void tell_of_ending(struct task_struct *task, __u32 pid) {
    if (!bpf_map_lookup_elem(&followed, &pid) && !bpf_map_lookup_elem(&runtime_facts, &pid))
        return;
    __u32 counter = begin_snapshot();
    Snapshot *snapshot = bpf_ringbuf_reserve(&snapshots, sizeof *snapshot, 0);
    if (snapshot) {
        describe_exit(snapshot, task, pid);
        snapshot->size = sizeof *snapshot;
        snapshot->kind = SNAPSHOT_ENDING;
        snapshot->weight = (__u32)task->signal->group_exit_code;
        snapshot->flags = BPF_CORE_READ(task, signal, oom_mm) ? SNAPSHOT_OUT_OF_MEMORY : 0;
        bpf_ringbuf_submit(snapshot, wakeup_after(0));
    }
    end_snapshot(counter);
}

CAPTURE_INLINE void send_variables(struct task_struct *task, __u32 pid, struct task_struct *child,
                                   __u64 address) {
    VariablesRecord *record = bpf_ringbuf_reserve(&snapshots, sizeof *record, 0);
    if (!record)
        return;
    Snapshot *snapshot = &record->snapshot;
    describe_exit(snapshot, task, pid);
    snapshot->size = sizeof *record;
    // Before Linux 6.16 every thread comes here as it exits, and one copy is enough.
    RuntimeFacts *facts = child ? NULL : bpf_map_lookup_elem(&runtime_facts, &pid);
    if (facts)
        facts->exit_copy = 0;
    if (child) {
        snapshot->kind = SNAPSHOT_FORK;
        snapshot->pid = snapshot->tid = visible_pid(child);
        snapshot->start_time = BPF_CORE_READ(child, start_boottime);
    }
    record->region = (SnapshotRegion){address, EXIT_COPY_BYTES};
    // Page by page. One that was never touched cannot be read, and becomes the zeroes that it
    // holds.
    for (__u64 at = 0; at < EXIT_COPY_BYTES; at += CAPTURE_PAGE_BYTES)
        bpf_probe_read_user(record->bytes + at, CAPTURE_PAGE_BYTES, (const void *)(address + at));
    bpf_ringbuf_submit(record, wakeup_after(0));
}

// Those of the current process, as it exits or as it forks `child`.
CAPTURE_INLINE void copy_variables(struct task_struct *child) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = current_id(task->group_leader);
    if (!task->mm || !is_target(pid))
        return;
    __u64 address = variables_address(task, pid);
    __u32 counter = begin_snapshot();
    if (address)
        send_variables(task, pid, child, address);
    else if (!child)
        tell_of_exit(task, pid);
    end_snapshot(counter);
}

// A child's runtime starts with its parent's count of allocation.
CAPTURE_INLINE int inherit_facts(__u32 parent, __u32 child) {
    const RuntimeFacts *facts = bpf_map_lookup_elem(&runtime_facts, &parent);
    if (!facts || bpf_map_update_elem(&runtime_facts, &child, facts, BPF_ANY) != 0)
        return 0;
    RuntimeFacts *own = bpf_map_lookup_elem(&runtime_facts, &child);
    if (!own || !own->capability_count)
        return 0;
    own->inherited_bytes = allocated_bytes(own);
    return own->inherited_bytes != 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *event) {
    struct task_struct *parent_task = (struct task_struct *)event->args[0];
    struct task_struct *child_task = (struct task_struct *)event->args[1];
    __u32 parent = visible_pid(parent_task);
    if (!bpf_map_lookup_elem(&followed, &parent))
        return 0;
    __u32 child = visible_pid(child_task);
    __u32 when = FOLLOW_NOW;
    if (child == parent)
        return 0;
    bpf_map_delete_elem(&runtime_facts, &child); // those of an earlier process with this pid
    if (follows_children)
        bpf_map_update_elem(&followed, &child, &when, BPF_ANY);
    if (BPF_CORE_READ(child_task, mm) == BPF_CORE_READ(parent_task, mm))
        return 0;
    if (follows_children && !inherit_facts(parent, child))
        copy_variables(child_task);
    meter_note_fork();
    return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *event) {
    __u32 pid = visible_pid((struct task_struct *)event->args[0]);
    __u32 *when = bpf_map_lookup_elem(&followed, &pid);
    if (when) {
        *when = FOLLOW_NOW;
        bpf_map_delete_elem(&runtime_facts, &pid);
    }
    return 0;
}

// An exec ends a program as an exit does, but a fork that only execs was no program of its own.
CAPTURE_INLINE int is_in_exec_of_fork(struct task_struct *task) {
    return is_in_exec(task) && task->group_leader->flags & PF_FORKNOEXEC;
}

CAPTURE_INLINE void note_exec(struct task_struct *task) {
    if (!is_in_exec(task))
        return;
    __u32 pid = current_id(task->group_leader);
    __u64 now = bpf_ktime_get_ns();
    if (is_target(pid))
        bpf_map_update_elem(&exec_times, &pid, &now, BPF_ANY);
}

// It is also put on sched_prepare_exec, which Linux has from 6.10.
SEC("raw_tp/sched_process_exit")
int on_exit(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    int is_last_thread = BPF_CORE_READ(task, signal, live.counter) == 0;
    note_exec(task);
    if (is_last_thread || (is_in_exec(task) && !is_in_exec_of_fork(task)))
        copy_variables(NULL);
    if (is_last_thread) {
        __u32 pid = visible_pid(task);
        tell_of_ending(task, pid);
        bpf_map_delete_elem(&followed, &pid);
        note_child_exit(task);
    }
    return 0;
}

// From Linux 6.16 the exit tracepoint comes while the process still has its memory. The same change
// gave that tracepoint a record of its own, which is how we tell.
struct trace_event_raw_sched_process_exit {
    int pid;
} RELOCATED;

SEC("raw_tp")
int exit_tracepoint_has_memory(void *context) {
    return bpf_core_type_exists(struct trace_event_raw_sched_process_exit);
}

// For earlier kernels, on do_group_exit and on begin_new_exec.
SEC("kprobe")
int on_group_exit(void *context) {
    struct task_struct *task = bpf_get_current_task_btf();
    note_exec(task);
    if (!is_in_exec_of_fork(task))
        copy_variables(NULL);
    return 0;
}
