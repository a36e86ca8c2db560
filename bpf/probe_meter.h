// Keeps the account of what probes cost a target, for probes.h. capture/probe_budget.c reads it.
#pragma once

#include "probe_types.h"

#define SHORTEST_INTERRUPT 1000 // nanoseconds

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

// What the kernel's traps take, which the program cannot time: emulated, and stepped.
__u64 probe_trap_cost[2];

CAPTURE_INLINE ProbeMoment probe_moment(struct task_struct *task) {
    struct task_struct___scheduled *scheduled = (void *)task;
    ProbeMoment moment = {bpf_ktime_get_ns()};
    if (bpf_core_field_exists(scheduled->sched_info))
        moment.delay = scheduled->sched_info.run_delay;
    return moment;
}

// The counter has the words of the nursery's finished blocks, and Hp tells how far the next is.
static __attribute__((noinline)) void
moment_add_allocation(ProbeMoment *moment, const ProbeMeter *meter, const SavedRegisters *saved) {
    __u64 registers[REGISTER_COUNT];
    registers_copy(registers, saved);
    __u64 capability = registers[STG_BASE] - CAPABILITY_REGISTERS;
    __u64 words;
    if (!meter->allocation_counter || !may_be_capability(capability) ||
        bpf_probe_read_user(&words, WORD, (const void *)(capability + meter->allocation_counter)))
        return;
    moment->capability = capability;
    moment->allocated = words * WORD + registers[STG_HP] % BLOCK_BYTES;
}

CAPTURE_INLINE void lane_add_interval(ProbeLane *lane, ProbeCookie cookie, ProbeMoment now) {
    __u64 was_stepped = lane->last_was_stepped & 1;
    __u64 length = now.time - lane->last.time;
    if (length > 2 * probe_trap_cost[was_stepped] + SHORTEST_INTERRUPT) {
        __u64 waited = now.delay - lane->last.delay;
        lane->long_time += length > waited ? length - waited : 0;
        lane->long_count++;
        lane->long_echoes += cookie.kind == PROBE_ECHO;
        return;
    }
    lane->short_time += length;
    lane->short_count[was_stepped]++;
    if (cookie.kind == PROBE_ECHO) {
        lane->echo_time[was_stepped] += length;
        lane->echo_count[was_stepped]++;
    }
}

static __attribute__((noinline)) void words_read(ProbeWords *words, const SavedRegisters *saved) {
    registers_copy(words->values, saved);
    bpf_probe_read_user(&words->values[REGISTER_COUNT], (PROBE_WORDS - REGISTER_COUNT) * WORD,
                        (const void *)words->values[STG_SP]);
}

// Only when the count of hits is 0 or a power of two, so that the copying does not spoil the
// timing.
CAPTURE_INLINE void lane_add_words(ProbeLane *lane, __u64 time, const SavedRegisters *saved) {
    __u64 hits = lane->hits;
    if (hits & (hits - 1))
        return;
    ProbeWords *words = hits ? &lane->words[1] : &lane->words[0];
    words->hit = hits;
    words->time = time;
    words_read(words, saved);
}

// A lane belongs to the first thread that comes to it. Threads that were started together have
// neighbouring ids, so few go without.
CAPTURE_INLINE void meter_time_hit(ProbeMeter *meter, ProbeCookie cookie, __u32 tid,
                                   ProbeMoment now, const SavedRegisters *saved) {
    __u64 index = tid;
    KEEP_CHECKED(index);
    ProbeLane *lane = &meter->lanes[index % PROBE_LANES];
    if (!lane->tid) {
        lane->tid = tid;
        lane->first = now;
    } else if (lane->tid == tid) {
        lane_add_interval(lane, cookie, now);
    } else {
        return;
    }
    if (cookie.kind != PROBE_ECHO) {
        lane_add_words(lane, now.time, saved);
        lane->hits++;
    }
    lane->last = now;
    lane->last_was_stepped = cookie.is_stepped;
}

CAPTURE_INLINE void meter_charge(ProbeMeter *meter, ProbeCookie cookie, __u32 tid,
                                 ProbeMoment started) {
    if (!meter->first_tid) {
        meter->first_tid = tid;
        meter->first = started;
    }
    // A thread that lost its CPU meanwhile has not spent that time on us.
    ProbeMoment now = probe_moment(bpf_get_current_task_btf());
    __u64 own = now.delay == started.delay ? now.time - started.time : 0;
    __sync_fetch_and_add(&meter->spent, own + probe_trap_cost[cookie.is_stepped & 1]);
    if (meter->spent > meter->limit)
        meter->closed_at = now.time;
}
