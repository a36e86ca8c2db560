// Takes a snapshot of the interrupted thread, if it belongs to the target.
#include "capture_state.h"
#include "kernel_types.h"

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u64 max_stack;
const volatile __u64 wakeup_bytes;
const volatile __u16 watchpoint_trigger; // the others come as the cookie of the program's link
const volatile __u32 pid_namespace;
const volatile __u8 only_followed;
const volatile __u8 only_cgroup;
const volatile __u8 counts_held_up;
const volatile __u8 infers_callers;

__u64 lost[MAX_TRIGGERS];
// How many snapshots are being taken. User space chooses the counter that new ones go to, so that
// the other runs out, and learns from that which have been sent: see bpf_sampler.c.
__u64 taking[2];
__u32 taking_counter;
CodeHint capture_hints[CODE_HINT_COUNT];

static inline int capture_read(CaptureState *state, __u64 address, void *out, __u32 size) {
    return bpf_probe_read_user(out, size, (const void *)address) == 0;
}
#define capture_loop(count, step, loop) bpf_loop(count, step, loop, 0)
#define capture_architecture(state) NATIVE_ARCHITECTURE
#define capture_max_stack(state) max_stack
#define capture_infers_callers(state) infers_callers
static int share_below(CaptureState *state, __u64 chunk);
#include "capture.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} snapshots SEC(".maps");

// Indexed by CPU, because a per-CPU map's values hold at most 32 KiB.
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(key_size, sizeof(__u32));
} states SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 32768);
    __type(key, __u32);
    __type(value, __u32);
} followed SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, __u64);
    __type(value, KnownThread);
} known_threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} cgroup SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, RuntimeFacts);
} runtime_facts SEC(".maps"); // by pid

CAPTURE_INLINE __u64 user_word(__u64 address) {
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

#include "object_following.h"
#include "probe_trampoline.h"
#include "shared_chunks.h"
#include "stack_budget.h"

// A thread's id as ghc-spy's own namespace sees it; 0 if it is outside.
static __noinline __u32 visible_id(struct pid *pid) {
    __u32 deepest = BPF_CORE_READ(pid, level);
    struct upid *number = __builtin_preserve_access_index(&pid->numbers[0]);
    for (__u32 level = 0; level <= MAX_PID_NAMESPACE_LEVEL && level <= deepest; level++) {
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return (__u32)BPF_CORE_READ(number, nr);
        number = (void *)((char *)number + bpf_core_type_size(struct upid));
    }
    return 0;
}

static inline __u32 visible_pid(struct task_struct *task) {
    return visible_id(BPF_CORE_READ(task, group_leader, thread_pid));
}

// The current task's fields can be loaded directly, which is much cheaper than a helper's call.
CAPTURE_INLINE __u32 current_id(struct task_struct *task) {
    struct pid *pid = task->thread_pid;
    return pid->numbers[0].ns->ns.inum == pid_namespace ? (__u32)pid->numbers[0].nr
                                                        : visible_id(pid);
}

CAPTURE_INLINE int is_in_exec(struct task_struct *task) {
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static inline int is_target(__u32 pid) {
    if (pid == 0)
        return 0;
    if (only_cgroup)
        return bpf_current_task_under_cgroup(&cgroup, 0) == 1;
    if (!only_followed)
        return 1;
    __u32 *when = bpf_map_lookup_elem(&followed, &pid);
    return when && *when == FOLLOW_NOW;
}

// Comes before a snapshot gets its time or its place in the ring. Give end_snapshot the result once
// it has been sent, or given up.
CAPTURE_INLINE __u32 begin_snapshot(void) {
    __u32 counter = taking_counter;
    // BPF orders an atomic addition with what surrounds it only if the old value is used.
    __u64 others = __sync_fetch_and_add(&taking[counter % 2], 1);
    KEEP_CHECKED(others);
    return counter;
}

CAPTURE_INLINE void end_snapshot(__u32 counter) {
    __u64 others = __sync_fetch_and_add(&taking[counter % 2], -1);
    KEEP_CHECKED(others);
}

CAPTURE_INLINE void identify(Snapshot *snapshot, struct task_struct *task, __u32 pid) {
    snapshot->time = bpf_ktime_get_ns();
    snapshot->architecture = NATIVE_ARCHITECTURE;
    snapshot->pid = pid;
    snapshot->tid = current_id(task);
    snapshot->start_time = task->group_leader->start_boottime;
    snapshot->exec_count = task->self_exec_id;
}

// The reader polls. Waking it would cost the target time, so that is only for a filling buffer.
CAPTURE_INLINE __u64 wakeup_after(__u64 size) {
    __u64 waiting = bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA);
    return waiting + size > wakeup_bytes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

CAPTURE_INLINE void count_loss(__u64 trigger) {
    __sync_fetch_and_add(&lost[trigger % MAX_TRIGGERS], 1);
}

// False unless they are those of a 64-bit program.
CAPTURE_INLINE int keep_registers(Snapshot *snapshot, const volatile SavedRegisters *saved) {
    registers_copy(snapshot->registers, saved);
    if (registers_are_64_bit(saved))
        return snapshot->registers[REGISTER_PC] != 0;
    snapshot->flags |= SNAPSHOT_HAS_REGISTERS | SNAPSHOT_C_STACK_CUT;
    return 0;
}

// Those with which it entered the kernel. False also for a kernel thread, or one between two
// programs.
CAPTURE_INLINE int keep_saved_registers(CaptureState *state, struct task_struct *task) {
    if (!task->mm || task->flags & PF_EXITING || is_in_exec(task))
        return 0;
    _Static_assert(sizeof(SavedRegisters) <= sizeof state->saved_registers, "they have room");
    SavedRegisters *saved = (SavedRegisters *)state->saved_registers;
    bpf_probe_read_kernel(saved, sizeof *saved, (const void *)bpf_task_pt_regs(task));
    return keep_registers(&state->snapshot, saved);
}

// A CPU's last sample was mostly of the same thread, which spares the lookup.
CAPTURE_INLINE void capture_user_stacks(CaptureState *state, struct task_struct *task) {
    __u64 owner =
        (state->snapshot.start_time + state->snapshot.exec_count) << 32 | state->snapshot.tid;
    if (owner != state->known_owner) {
        const KnownThread *known = bpf_map_lookup_elem(&known_threads, &owner);
        state->known = known ? *known : (KnownThread){0};
        state->known_owner = owner;
    }
    KnownThread earlier = state->known;
    state->thread_pointer = THREAD_POINTER(task);
    state->main_stack_top = task->mm->start_stack;
    capture_os_thread(state);
    if (state->known.task != earlier.task || state->known.haskell_c_sp != earlier.haskell_c_sp)
        bpf_map_update_elem(&known_threads, &owner, &state->known, BPF_ANY);
}

// The snapshot is copied into the ring in one call, so this is safe in a program that can be
// preempted.
CAPTURE_INLINE int send_snapshot(CaptureState *state) {
    Snapshot *snapshot = &state->snapshot;
    __u64 wakeup = wakeup_after(state->used);
    __u64 size = sizeof *snapshot + state->used;
    snapshot->size = (__u32)size;
    KEEP_CHECKED(size);
    if (size <= sizeof *snapshot + CAPTURE_DATA_BYTES(max_stack) &&
        bpf_ringbuf_output(&snapshots, snapshot, size, wakeup) == 0)
        return 1;
    count_loss(snapshot->trigger);
    return 0;
}

CAPTURE_INLINE void capture_kernel_frames(CaptureState *state, struct bpf_perf_event_data *event) {
    void *place = region_place(state);
    long size = place ? bpf_get_stack(event, place, sizeof(KernelFrames), 0) : 0;
    if (place && size > 0)
        region_keep(state, place, REGION_KernelFrames, size);
}

CAPTURE_INLINE int take_sample(struct bpf_perf_event_data *event, int is_watchpoint) {
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = current_id(task->group_leader);
    __u32 cpu = bpf_get_smp_processor_id();
    CaptureState *state = is_target(pid) ? bpf_map_lookup_elem(&states, &cpu) : NULL;
    if (!state)
        return 0;
    Snapshot *snapshot = &state->snapshot;
    __u32 counter = begin_snapshot();
    identify(snapshot, task, pid);
    snapshot->cpu = cpu;
    snapshot->trigger = is_watchpoint ? watchpoint_trigger : (__u16)bpf_get_attach_cookie(event);
    snapshot->weight = event->sample_period;
    int in_kernel = !registers_are_users(&event->regs);
    capture_begin(state);
    if (in_kernel)
        capture_kernel_frames(state, event);
    state->stack_budget = stack_budget(state);
    state->sharing.is_allowed = 1;
    if (in_kernel ? keep_saved_registers(state, task) : keep_registers(snapshot, &event->regs)) {
        leave_trampoline(task, snapshot);
        capture_user_stacks(state, task);
        if (counts_held_up && !is_watchpoint)
            capture_held_up(state, bpf_map_lookup_elem(&runtime_facts, &pid));
    }
    stack_budget_charge(state);
    sharing_finish(state);
    capture_closures(state);
    if (task->vfork_done)
        snapshot->flags |= SNAPSHOT_BORROWS_MEMORY;
    if (is_watchpoint) {
        capture_watch_hit(state, event->addr);
        follow_watched_object(state, event->addr);
    }
    if (send_snapshot(state))
        sharing_remember(state);
    end_snapshot(counter);
    return 0;
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *event) {
    return take_sample(event, 0);
}

SEC("perf_event")
int on_watchpoint(struct bpf_perf_event_data *event) {
    return take_sample(event, 1);
}

#include "lifecycle.h"
#include "probes.h"
#include "syscalls.h"

#include "openings.h"
