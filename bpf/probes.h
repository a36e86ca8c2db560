// The programs that run on uprobes, for sampler.bpf.c.
#pragma once

#define MAX_MARKER_BYTES 1024

typedef struct {
    Snapshot snapshot;
    SnapshotRegion region;
    char text[MAX_MARKER_BYTES];
} MarkerRecord;

// On stg_traceMarkerzh or stg_traceEventzh, whose text is in R1. The cookie holds the flag to set,
// above the trigger.
SEC("uprobe")
int on_marker(struct pt_regs *registers) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = current_id(task->group_leader);
    if (!is_target(task, pid))
        return 0;
    __u64 cookie = bpf_get_attach_cookie(registers);
    MarkerRecord *record = bpf_ringbuf_reserve(&snapshots, sizeof *record, 0);
    if (!record) {
        count_loss(cookie);
        return 0;
    }
    identify(&record->snapshot, task, pid);
    record->snapshot.size = sizeof *record;
    record->snapshot.flags = (__u16)(cookie >> 32);
    record->snapshot.trigger = (__u16)cookie;
    record->snapshot.kernel_depth = 0;
    record->snapshot.thread_count = 0;
    record->snapshot.watched_address = 0;
    record->region = (SnapshotRegion){registers->rbx, sizeof record->text};
    bpf_probe_read_user_str(record->text, sizeof record->text, (const void *)registers->rbx);
    bpf_ringbuf_submit(record, wakeup_after(0));
    return 0;
}
