// Takes the stack of each thread that opens a descriptor, for -e descriptors. Closing need not be
// traced, since /proc shows which are still open, and whoever last opened a number has opened that.
#pragma once

#include "descriptors.h"

enum { DUPLICATES = 0, DUPLICATES_UNTIL_EXEC = 1030 }; // F_DUPFD and F_DUPFD_CLOEXEC

const volatile __u16 openings_trigger = NO_TRIGGER;
const volatile __u8 opening_kinds[MAX_CALL_NUMBERS];

// Past the budget only some openings are followed. One that is not must still be told of if its
// number is in this set, or it would pass for the work of the number's earlier opener.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, ProgramKey);
    __type(value, __u8);
} followed_numbers SEC(".maps");

// Returns whether user space must hear of it.
CAPTURE_INLINE int note_opening(ProgramKey key, __u32 number, __u8 is_followed) {
    key.number = number;
    return is_followed ? bpf_map_update_elem(&followed_numbers, &key, &is_followed, BPF_ANY) == 0
                       : bpf_map_delete_elem(&followed_numbers, &key) == 0;
}

CAPTURE_INLINE void capture_opening(struct task_struct *task, __u32 pid, OpeningHit hit) {
    __u32 index = claim_state() - 1;
    CaptureState *state = bpf_map_lookup_elem(&probe_states, &index);
    if (!state) {
        count_loss(openings_trigger);
        return;
    }
    __u32 counter = begin_hit(state, task, pid, openings_trigger);
    if (hit.is_followed && keep_saved_registers(state, task))
        capture_user_stacks(state, task);
    CAPTURE_PUT(state, OpeningHit, hit);
    capture_closures(state);
    send_snapshot(state);
    end_hit(state, index, counter);
}

SEC("tp_btf/sys_exit")
int on_opening(__u64 *context) {
    const struct pt_regs___of_syscall *registers = (const void *)context[0];
    __u64 number = SYSCALL_NUMBER(registers);
    KEEP_CHECKED(number);
    OpeningKind kind = number < MAX_CALL_NUMBERS ? opening_kinds[number] : OPENS_NOTHING;
    if (kind == OPENS_NOTHING || (long)context[1] < 0)
        return 0;
    __u32 command = (__u32)SYSCALL_ARGUMENT_2(registers);
    if (kind == OPENS_RESULT_IF_ASKED && command != DUPLICATES && command != DUPLICATES_UNTIL_EXEC)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = current_id(task->group_leader);
    if (!is_target(pid))
        return 0;
    ProbeMoment started = probe_moment();
    OpeningHit hit = {{(__u32)context[1], (__u32)context[1]}, draw_stride() != 0};
    __u64 first = SYSCALL_ARGUMENT_1_AT_EXIT(registers);
    KEEP_CHECKED(first);
    __u64 fourth = SYSCALL_ARGUMENT_4(registers);
    KEEP_CHECKED(fourth);
    if (kind >= OPENS_PIPE &&
        bpf_probe_read_user(hit.descriptors, sizeof hit.descriptors,
                            (const void *)(kind == OPENS_PIPE ? first : fourth)))
        return 0;
    ProgramKey key = {task->group_leader->start_boottime + task->self_exec_id, pid};
    int is_wanted = note_opening(key, hit.descriptors[0], hit.is_followed);
    if (kind >= OPENS_PIPE)
        is_wanted |= note_opening(key, hit.descriptors[1], hit.is_followed);
    if (!is_wanted)
        return 0;
    capture_opening(task, pid, hit);
    ProbeMeter *meter = syscall_meter();
    if (meter)
        __sync_fetch_and_add(&meter->spent, time_since(started));
    return 0;
}
