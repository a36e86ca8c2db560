// Keeps the account of what probes cost a target, for probes.h. probes/budget.c reads it.
#pragma once

#include "probe_types.h"

#define MOST_OVERDRAFT 10000000 // nanoseconds

struct sched_info {
    unsigned long long run_delay;
} RELOCATED;

// libbpf ignores what follows three underscores. The field needs CONFIG_SCHED_INFO.
struct task_struct___scheduled {
    struct sched_info sched_info;
} RELOCATED;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, ProbeMeter);
} probe_meters SEC(".maps");

// A record here says only that the budget's thread has something to do.
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} probe_wakeups SEC(".maps");

// What the kernel's traps take, which the program cannot time: emulated, and stepped.
__u64 probe_trap_cost[2];
// Forks of a target. The child has a copy of any breakpoints in its parent's code.
__u64 probed_forks;
__u8 wants_probed_forks;

typedef struct {
    __u64 time;
    __u64 delay; // how long the thread has waited for a CPU in all its life
} ProbeMoment;

CAPTURE_INLINE ProbeMoment probe_moment(void) {
    struct task_struct___scheduled *scheduled = (void *)bpf_get_current_task_btf();
    ProbeMoment moment = {bpf_ktime_get_ns()};
    if (bpf_core_field_exists(scheduled->sched_info))
        moment.delay = scheduled->sched_info.run_delay;
    return moment;
}

CAPTURE_INLINE void wake_budget(void) {
    __u64 nothing = 0;
    bpf_ringbuf_output(&probe_wakeups, &nothing, sizeof nothing, BPF_RB_FORCE_WAKEUP);
}

CAPTURE_INLINE void meter_note_fork(void) {
    if (!wants_probed_forks)
        return;
    __sync_fetch_and_add(&probed_forks, 1);
    wake_budget();
}

CAPTURE_INLINE void meter_note_stranger(ProbeMeter *meter) {
    if (meter->has_met_stranger)
        return;
    meter->has_met_stranger = 1;
    wake_budget();
}

// Returns the cost of the hit. A breakpoint is also hit while it is placed and removed, outside its
// window. That is charged too, but must not close a window that has counted nothing yet.
CAPTURE_INLINE __u64 meter_charge(ProbeMeter *meter, ProbeCookie cookie, ProbeMoment started,
                                  int is_armed) {
    // A thread that lost its CPU meanwhile has not spent that time on us.
    ProbeMoment now = probe_moment();
    __u64 own = now.delay == started.delay ? now.time - started.time : 0;
    __u64 cost = own + probe_trap_cost[cookie.is_stepped & 1];
    __sync_fetch_and_add(&meter->spent, cost);
    // What has been noted as a collection began is of use only with its end, if that comes.
    int awaits_end = (cookie.kind == PROBE_GC_START || cookie.kind == PROBE_NURSERY_FULL) &&
                     meter->spent - meter->limit < MOST_OVERDRAFT;
    if (is_armed && meter->spent > meter->limit && !meter->closed_at && !awaits_end) {
        meter->closed_at = now.time;
        wake_budget();
    }
    return cost;
}
