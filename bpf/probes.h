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

#include "allocation_tally.h"
#include "probe_exception.h"
#include "probe_meter.h"

#define STATES_TRIED 8

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u64));
} probe_states SEC(".maps"), probe_claims SEC(".maps");

// When a process's latest collection was asked for, and when it began; 0 if that was not seen.
typedef struct {
    __u64 window;
    __u64 sync;
    __u64 start;
} Collection;

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, Collection);
} collections SEC(".maps");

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

// The id of any thread, given one that `capability` owns.
CAPTURE_INLINE __u64 thread_id(CaptureState *state, __u64 tso, __u64 own, __u64 capability) {
    if (!load_top_chunk(state, own))
        return 0;
    return (__u32)tso_field(state, tso, tso_shift(state, own, capability) + TSO_ID);
}

CAPTURE_INLINE void capture_marker(CaptureState *state, int is_message) {
    const __u64 *registers = state->snapshot.registers;
    __u64 capability = registers[STG_BASE] - CAPABILITY_REGISTERS;
    __u64 tso = capability_field(state, capability, CAPABILITY_CURRENT_TSO);
    __u32 thread = thread_id(state, tso, tso, capability);
    capture_capability(state, capability);
    MarkerHit *hit = region_place(state);
    if (!hit)
        return;
    hit->thread = thread;
    hit->is_message = is_message;
    long size =
        bpf_probe_read_user_str(hit->text, sizeof hit->text, (const void *)registers[STG_R1]);
    region_keep(state, hit, REGION_MarkerHit, offsetof(MarkerHit, text) + (size > 0 ? size : 0));
}

// The thread does not run, or has saved its stack pointer. It is owned by the capability.
CAPTURE_INLINE void capture_raise(CaptureState *state, int is_asynchronous) {
    const __u64 *registers = state->snapshot.registers;
    __u64 capability =
        registers[REGISTER_ARGUMENT_1] - (is_asynchronous ? 0 : CAPABILITY_REGISTERS);
    __u64 tso = registers[REGISTER_ARGUMENT_2];
    RaiseHit hit = {.is_asynchronous = is_asynchronous};
    if (capture_haskell_thread(state, tso, capability, 0)) {
        __u64 flags =
            tso_field(state, tso, state->snapshot.header_extra + TSO_FLAGS) >> TSO_FLAGS % WORD * 8;
        hit.exception = registers[REGISTER_ARGUMENT_3];
        hit.is_masked = flags & TSO_FLAG_MASKED;
        hit.is_bound = tso_field(state, tso, tso_shift(state, tso, capability) + TSO_BOUND) != 0;
        load_top_chunk(state, tso);
        capture_exception(state, hit.exception);
    }
    CAPTURE_PUT(state, RaiseHit, hit);
}

CAPTURE_INLINE void note_collection(__u32 pid, ProbeCookie cookie, __u64 time) {
    const Collection *earlier = bpf_map_lookup_elem(&collections, &pid);
    Collection now = {cookie.window, time};
    if (cookie.kind == PROBE_GC_START) {
        now.start = time;
        now.sync = earlier && earlier->window == cookie.window ? earlier->sync : 0;
    }
    bpf_map_update_elem(&collections, &pid, &now, BPF_ANY);
}

CAPTURE_INLINE int capture_collection(CaptureState *state, ProbeCookie cookie) {
    const __u64 *registers = state->snapshot.registers;
    Collection *collection = bpf_map_lookup_elem(&collections, &state->snapshot.pid);
    if (!collection || collection->window != cookie.window || !collection->start)
        return 0;
    capture_capability(state, registers[REGISTER_ARGUMENT_1]);
    __u64 now = state->snapshot.time = bpf_ktime_get_ns();
    CollectionHit hit = {collection->sync ? now - collection->sync : 0, now - collection->start,
                         (__u32)registers[REGISTER_ARGUMENT_6]};
    CAPTURE_PUT(state, CollectionHit, hit);
    collection->sync = collection->start = 0;
    return 1;
}

// False if there is nothing to send.
CAPTURE_INLINE int capture_hit(CaptureState *state, struct task_struct *task, ProbeCookie cookie,
                               const SavedRegisters *saved) {
    const __u64 *registers = state->snapshot.registers;
    switch (cookie.kind) {
    case PROBE_MARKER:
    case PROBE_MESSAGE:
        capture_marker(state, cookie.kind == PROBE_MESSAGE);
        return 1;
    case PROBE_RAISE:
    case PROBE_RAISE_ASYNC:
        // With no exception, the runtime only suspends or deletes the thread.
        if (!registers[REGISTER_ARGUMENT_3])
            return 0;
        capture_raise(state, cookie.kind == PROBE_RAISE_ASYNC);
        return 1;
    case PROBE_GC_END:
        return capture_collection(state, cookie);
    case PROBE_SURVIVORS:
        return capture_survivors(state);
    default:
        // The runtime may zero the heap limit at any moment, so only the flags tell how a check
        // went.
        if ((cookie.kind == PROBE_HEAP_CHECK && registers_show_above(saved)) ||
            (cookie.kind >= PROBE_HEAP_CHECK && !follow_built_object(state, cookie)))
            return 0;
        capture_user_stacks(state, task);
        if (cookie.kind == PROBE_THROW_TO) {
            ThrowToHit hit = {thread_id(state, registers[REGISTER_ARGUMENT_3],
                                        registers[REGISTER_ARGUMENT_2],
                                        registers[REGISTER_ARGUMENT_1])};
            CAPTURE_PUT(state, ThrowToHit, hit);
        }
        return 1;
    }
}

// Returns what end_hit needs.
CAPTURE_INLINE __u32 begin_hit(CaptureState *state, struct task_struct *task, __u32 pid,
                               __u16 trigger) {
    __u32 counter = begin_snapshot();
    identify(&state->snapshot, task, pid);
    state->snapshot.trigger = trigger;
    state->snapshot.weight = 1;
    capture_begin(state);
    // A burst of hits on deep stacks would fill the ring. A count without callers is better than
    // no count, and the rest of the ring holds many thousands of those.
    if (bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA) >
            bpf_ringbuf_query(&snapshots, BPF_RB_RING_SIZE) / 4 ||
        reader_is_behind)
        state->stack_budget = state->budget_end = SMALLEST_STACK_BUDGET;
    return counter;
}

CAPTURE_INLINE void end_hit(CaptureState *state, __u32 index, __u32 counter) {
    end_snapshot(counter);
    if (state->is_cut && state->stack_budget < max_stack)
        __sync_fetch_and_add(&cut_under_pressure, 1);
    release_state(index);
}

CAPTURE_INLINE void take_hit(SavedRegisters *registers, struct task_struct *task, __u32 pid,
                             ProbeCookie cookie) {
    __u32 index = claim_state() - 1;
    CaptureState *state = bpf_map_lookup_elem(&probe_states, &index);
    if (!state) {
        count_loss(cookie.trigger);
        return;
    }
    __u32 counter = begin_hit(state, task, pid, cookie.trigger);
    if (keep_registers(&state->snapshot, registers) &&
        capture_hit(state, task, cookie, registers)) {
        capture_closures(state);
        send_snapshot(state);
    }
    end_hit(state, index, counter);
}

SEC("uprobe")
int on_probe(SavedRegisters *registers) {
    ProbeCookie cookie = {bpf_get_attach_cookie(registers)};
    __u32 index = cookie.meter;
    ProbeMeter *meter = bpf_map_lookup_elem(&probe_meters, &index);
    if (!meter)
        return 0;
    ProbeMoment now = probe_moment();
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = current_id(task->group_leader);
    AllocationTally *tally = NULL;
    // The breakpoints of an earlier window may be still on their way out.
    int is_armed = !meter->closed_at && cookie.window == (__u32)meter->window;
    if (!is_target(pid))
        meter_note_stranger(meter);
    else if (is_armed && (cookie.kind == PROBE_GC_SYNC || cookie.kind == PROBE_GC_START))
        note_collection(pid, cookie, now.time);
    else if (is_armed && (cookie.kind == PROBE_NURSERY_FULL || cookie.kind == PROBE_NURSERY_EMPTY))
        tally = tally_allocation(pid, cookie, now.time);
    else if (is_armed && (cookie.kind != PROBE_SURVIVORS || follow_collection(pid, cookie.trigger)))
        take_hit(registers, task, pid, cookie);
    __u64 cost = meter_charge(meter, cookie, now, is_armed);
    if (tally)
        tally->window_cost += cost;
    return 0;
}
