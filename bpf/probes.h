// The program that runs on uprobes, for sampler.bpf.c. It reads these functions' arguments:
//
//   raiseExceptionHelper(registers, thread, exception)          rts/Schedule.c
//   raiseAsync(capability, thread, exception, ...)              rts/RaiseAsync.c
//   throwTo(capability, source, target, exception)              rts/RaiseAsync.c
//   stat_endGC(capability, gct, live, copied, slop, generation) rts/Stats.c
//   stg_traceMarkerzh and stg_traceEventzh, with the text in R1 rts/PrimOps.cmm
//
// A timer sample may interrupt it, and so may another thread that hits a probe on the same CPU.
// So it cannot use the CPU's CaptureState, and claims one from a pool.
#pragma once

#include "probe_exception.h"
#include "probe_meter.h"

#define STATES_TRIED 8

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} probe_states SEC(".maps"), probe_claims SEC(".maps");

const volatile __u32 probe_state_count = 1;

// Returns the state's index plus one, or 0 if all that were tried are in use.
static __attribute__((noinline)) __u32 claim_state(void) {
    __u32 first = bpf_get_smp_processor_id();
    for (__u32 i = 0; i < STATES_TRIED; i++) {
        __u32 index = (first + i) % probe_state_count;
        __u64 *claim = bpf_map_lookup_elem(&probe_claims, &index);
        if (claim && __sync_lock_test_and_set(claim, 1) == 0)
            return index + 1;
    }
    return 0;
}

CAPTURE_INLINE void release_state(__u32 index) {
    __u64 *claim = bpf_map_lookup_elem(&probe_claims, &index);
    if (claim)
        __sync_lock_test_and_set(claim, 0);
}

// What to add to the offsets of a thread's later fields. Where its capability lies tells that.
CAPTURE_INLINE __u64 tso_shift(CaptureState *state, __u64 tso, __u64 capability) {
    __u64 shift = state->snapshot.header_extra + TSO_SHIFT_FROM_9_10;
    return tso_field(state, tso, shift + TSO_CAPABILITY) == capability
               ? shift
               : state->snapshot.header_extra;
}

// The id of any thread, given one that `capability` owns.
CAPTURE_INLINE __u64 thread_id(CaptureState *state, __u64 tso, __u64 own, __u64 capability) {
    if (!load_top_chunk(state, own))
        return 0;
    return (__u32)tso_field(state, tso, tso_shift(state, own, capability) + TSO_ID);
}

CAPTURE_INLINE void capture_marker(CaptureState *state, ProbeHit *hit) {
    const __u64 *registers = state->snapshot.registers;
    __u64 capability = registers[STG_BASE] - CAPABILITY_REGISTERS;
    __u64 tso = capability_field(state, capability, CAPABILITY_CURRENT_TSO);
    hit->thread = thread_id(state, tso, tso, capability);
    state->snapshot.capability_number =
        (__u16)capability_field(state, capability, CAPABILITY_NUMBER);
    __u64 text = hit->values[0] = registers[STG_R1];
    __u8 *place = place_for(state, text);
    long size = place ? bpf_probe_read_user_str(place, MAX_MARKER_BYTES, (const void *)text) : 0;
    if (size > 0)
        keep_placed(state, text, ((__u64)size + WORD - 1) & -(__u64)WORD);
}

// The thread does not run, or has saved its stack pointer. It is owned by the capability.
CAPTURE_INLINE void capture_raise(CaptureState *state, ProbeHit *hit) {
    const __u64 *registers = state->snapshot.registers;
    __u64 capability = registers[REGISTER_ARGUMENT_1];
    __u64 tso = registers[REGISTER_ARGUMENT_2];
    if (hit->kind == PROBE_RAISE)
        capability -= CAPABILITY_REGISTERS;
    if (!capture_haskell_thread(state, tso, capability, 0))
        return;
    hit->values[0] = registers[REGISTER_ARGUMENT_3];
    hit->values[1] = tso_field(state, tso, state->snapshot.header_extra + TSO_WHAT_NEXT) >>
                     TSO_FLAGS_BIT_IN_WORD;
    // `main` is bound to an OS thread, and the threads of forkIO are not.
    hit->values[2] = tso_field(state, tso, tso_shift(state, tso, capability) + TSO_BOUND) != 0;
    load_top_chunk(state, tso);
    capture_exception(state, hit->values[0]);
}

// False if there is nothing to send.
CAPTURE_INLINE int capture_hit(CaptureState *state, struct task_struct *task, ProbeMeter *meter,
                               ProbeHit *hit) {
    const __u64 *registers = state->snapshot.registers;
    switch (hit->kind) {
    case PROBE_MARKER:
    case PROBE_MESSAGE:
        capture_marker(state, hit);
        return 1;
    case PROBE_RAISE:
    case PROBE_RAISE_ASYNC:
        // With no exception, the runtime only suspends or deletes the thread.
        if (!registers[REGISTER_ARGUMENT_3])
            return 0;
        capture_raise(state, hit);
        return 1;
    case PROBE_GC_END:
        hit->values[0] = meter->gc_sync;
        hit->values[1] = meter->gc_start;
        hit->values[2] = (__u32)registers[REGISTER_ARGUMENT_6];
        meter->gc_sync = meter->gc_start = 0;
        state->snapshot.capability_number =
            (__u16)capability_field(state, registers[REGISTER_ARGUMENT_1], CAPABILITY_NUMBER);
        state->snapshot.time = bpf_ktime_get_ns();
        return hit->values[1] != 0;
    default:
        capture_user_stacks(state, task);
        if (hit->kind == PROBE_THROW_TO)
            hit->values[0] =
                thread_id(state, registers[REGISTER_ARGUMENT_3], registers[REGISTER_ARGUMENT_2],
                          registers[REGISTER_ARGUMENT_1]);
        return 1;
    }
}

CAPTURE_INLINE void send_hit(CaptureState *state, const ProbeHit *hit) {
    ProbeHit *place = (ProbeHit *)place_for(state, PROBE_HIT_ADDRESS);
    if (!place) {
        count_loss(state->snapshot.trigger);
        return;
    }
    *place = *hit;
    keep_placed(state, PROBE_HIT_ADDRESS, sizeof *hit);
    send_snapshot(state);
}

CAPTURE_INLINE void take_hit(SavedRegisters *registers, struct task_struct *task, __u32 pid,
                             ProbeMeter *meter, ProbeCookie cookie) {
    __u32 index = claim_state() - 1;
    CaptureState *state = bpf_map_lookup_elem(&probe_states, &index);
    if (!state) {
        count_loss(cookie.trigger);
        return;
    }
    Snapshot *snapshot = &state->snapshot;
    identify(snapshot, task, pid);
    snapshot->flags = snapshot->kernel_depth = 0;
    snapshot->trigger = cookie.trigger;
    snapshot->weight = 1;
    snapshot->watched_address = 0;
    capture_begin(state, 0);
    ProbeHit hit = {cookie.kind};
    if (keep_registers(snapshot, registers) && capture_hit(state, task, meter, &hit)) {
        __sync_fetch_and_add(&meter->snapshots, 1);
        send_hit(state, &hit);
    }
    release_state(index);
}

SEC("uprobe")
int on_probe(SavedRegisters *registers) {
    ProbeCookie cookie = {bpf_get_attach_cookie(registers)};
    __u32 index = cookie.meter;
    ProbeMeter *meter = bpf_map_lookup_elem(&probe_meters, &index);
    if (!meter)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 tid = current_id(task);
    ProbeMoment now = probe_moment(task);
    moment_add_allocation(&now, meter, registers);
    if (meter->closed_at) {
        meter_time_hit(meter, cookie, tid, now, registers);
        return 0;
    }
    __u32 pid = current_id(task->group_leader);
    if (!is_target(task, pid))
        return 0;
    if (cookie.kind == PROBE_GC_SYNC)
        meter->gc_sync = now.time;
    else if (cookie.kind == PROBE_GC_START)
        meter->gc_start = now.time;
    else if (cookie.kind != PROBE_ECHO)
        take_hit(registers, task, pid, meter, cookie);
    __sync_fetch_and_add(&meter->hits, cookie.kind != PROBE_ECHO);
    meter_charge(meter, cookie, tid, now);
    return 0;
}
