// Copies part of a process's memory as it exits, for sampler.bpf.c. That is how a run of any length
// gets its true totals: the runtime's statistics are complete only then.
#pragma once

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u32);
    __type(value, __u64);
} exit_copies SEC(".maps"); // where to copy from, by pid

typedef struct {
    Snapshot snapshot;
    SnapshotRegion region;
    __u8 bytes[EXIT_COPY_BYTES];
} ExitRecord;

CAPTURE_INLINE void copy_at_exit(void) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = current_id(task->group_leader);
    const __u64 *wanted = task->mm ? bpf_map_lookup_elem(&exit_copies, &pid) : NULL;
    if (!wanted)
        return;
    __u64 address = *wanted;
    bpf_map_delete_elem(&exit_copies, &pid);
    ExitRecord *record = bpf_ringbuf_reserve(&snapshots, sizeof *record, 0);
    if (!record)
        return;
    __builtin_memset(&record->snapshot, 0, offsetof(Snapshot, threads));
    identify(&record->snapshot, task, pid);
    record->snapshot.size = sizeof *record;
    record->snapshot.flags = SNAPSHOT_EXIT;
    record->region = (SnapshotRegion){address, EXIT_COPY_BYTES};
    // Page by page. One that was never touched cannot be read, and becomes the zeroes that it
    // holds.
    for (__u64 at = 0; at < EXIT_COPY_BYTES; at += CAPTURE_PAGE_BYTES)
        bpf_probe_read_user(record->bytes + at, CAPTURE_PAGE_BYTES, (const void *)(address + at));
    bpf_ringbuf_submit(record, wakeup_after(0));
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

// For earlier kernels, on do_group_exit.
SEC("kprobe")
int on_group_exit(void *context) {
    copy_at_exit();
    return 0;
}
