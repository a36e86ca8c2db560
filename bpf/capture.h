// Fills a snapshot from a thread's memory. Compiled twice: into the BPF program, and into user
// space for the ptrace sampler and for thread listings. The includer first defines
//
//   capture_read(state, address, out, size)  true on success; zeroes `out` on failure
//   capture_loop(count, step, loop)          calls step(i, loop) until it returns LOOP_STOP
//   capture_architecture(state)              the thread's Architecture
//   capture_max_stack(state)                 the largest budget for Haskell stacks, in bytes
//   capture_infers_callers(state)            whether to copy continuations
//   capture_hints                            the table of code_hints.h
//   share_below(state, chunk)                true if the chunks below this one need no copying
//
// An OS thread that has entered the runtime has a Task. The Task's InCall is its latest entry
// into Haskell, and holds the Haskell thread that is suspended in a safe call, if one is.
// Otherwise the Task's capability holds the thread that runs. A callback adds an InCall, so
// following them yields every Haskell thread on this OS thread's C stack, innermost first.
//
// Loops keep their variables in the state, where the verifier does not track them.
#pragma once

#include "capture_closures.h"
#include "capture_collector.h"
#include "capture_haskell_thread.h"
#include "capture_held_up.h"
#include "capture_task.h"

static long capture_incall(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 incall = state->incall;
    __u64 capability = incall_field(state, incall, INCALL_SUSPENDED_CAPABILITY);
    __u64 tso = incall_field(state, incall, INCALL_SUSPENDED_TSO);
    __u8 is_running = !tso && index == 0;
    if (is_running) {
        capability = state->task_capability;
        if (capability_field(state, capability, CAPABILITY_RUNNING_TASK) == state->known.task) {
            tso = capability_field(state, capability, CAPABILITY_CURRENT_TSO);
            capture_capability(state, capability);
        }
    }
    // A thread that merely shares the OS thread with a callback was not called by its caller.
    if (tso && (!capture_haskell_thread(state, tso, capability, is_running) ||
                incall_field(state, incall, INCALL_BOUND_TSO) != tso))
        return LOOP_STOP;
    state->incall = incall_field(state, incall, INCALL_PREVIOUS);
    return state->incall ? LOOP_GO_ON : LOOP_STOP;
}

CAPTURE_INLINE int stg_registers_are_live(CaptureState *state) {
    const __u64 *registers = state->snapshot.registers;
    if (!may_be_pointer(registers[STG_SP]) || !may_be_pointer(registers[STG_SP_LIMIT]) ||
        !may_be_pointer(registers[STG_BASE]))
        return 0;
    __u64 tso =
        capability_field(state, registers[STG_BASE] - CAPABILITY_REGISTERS, CAPABILITY_CURRENT_TSO);
    return tso && load_top_chunk(state, tso) &&
           registers[STG_SP_LIMIT] == chunk_sp_limit(&state->chunk) &&
           registers[STG_SP] > state->chunk.address && registers[STG_SP] <= state->chunk.end;
}

CAPTURE_INLINE int is_outermost_incall(CaptureState *state) {
    return state->incall && !incall_field(state, state->incall, INCALL_PREVIOUS);
}

CAPTURE_INLINE int is_stg_run(CaptureState *state, __u64 function) {
    Abi abi = capture_abi(state);
    for (__u64 at = abi.first_signature_offset; function && at <= abi.last_signature_offset;
         at += STG_RUN_SIGNATURE_STEP) {
        if (peek(state, function + at) == abi.stg_run_signature)
            return 1;
    }
    return 0;
}

// Haskell code never moves the C stack pointer from where StgRun left it.
static __attribute__((noinline)) int is_haskell_level(CaptureState *state, __u64 c_sp) {
    __u64 returns_to =
        without_signature(peek(state, c_sp + capture_abi(state).stg_run_return_address));
    __u64 key = returns_to ^ state->snapshot.start_time;
    if (returns_to < CAPTURE_PAGE_BYTES || key == state->known_stg_return)
        return returns_to >= CAPTURE_PAGE_BYTES;
    __u64 callee = direct_call_target(capture_architecture(state), returns_to,
                                      peek_half(state, returns_to - 4));
    if (!is_stg_run(state, callee))
        return 0;
    state->known_stg_return = key;
    return 1;
}

// StgRun's frame is large and mostly not in memory, and only a callback needs what lies beyond it.
CAPTURE_INLINE int capture_call_from_haskell(CaptureState *state) {
    __u64 c_sp = state->snapshot.registers[REGISTER_SP];
    __u64 level = state->known.haskell_c_sp;
    if (level - c_sp > MAX_C_STACK_BYTES || !is_outermost_incall(state) ||
        !is_haskell_level(state, level))
        return 0;
    capture_range(state, c_sp - capture_abi(state).red_zone_bytes, level + WORD);
    __u64 return_address = level + capture_abi(state).stg_run_return_address;
    capture_range(state, return_address, return_address + WORD);
    return 1;
}

// A thread's stack ends at its thread pointer, or for the main thread at the program's arguments.
CAPTURE_INLINE void capture_c_stack(CaptureState *state, __u64 c_sp) {
    __u64 top = state->thread_pointer;
    if (top - c_sp > state->main_stack_top - c_sp)
        top = state->main_stack_top;
    if (top - c_sp > MAX_C_STACK_BYTES) {
        top = c_sp + (state->incall ? MAX_C_STACK_BYTES : MAX_C_STACK_BYTES / 4);
        state->snapshot.flags |= SNAPSHOT_C_STACK_CUT;
    }
    capture_range(state, c_sp - capture_abi(state).red_zone_bytes, top + WORD);
}

// A program in another language may have called the outermost Haskell thread. Its frames lie beyond
// StgRun's.
CAPTURE_INLINE void capture_host(CaptureState *state) {
    if (state->was_called_from_c)
        capture_c_stack(state, state->known.haskell_c_sp + STG_RUN_SAVED_REGISTERS);
}

CAPTURE_INLINE void capture_begin(CaptureState *state) {
    state->used = 0;
    state->budget_end = state->stack_budget = capture_max_stack(state);
    state->in_haskell = state->is_cut = state->was_called_from_c = 0;
    state->snapshot.shared_below = state->snapshot.saved_chunks = 0;
    state->sharing.met.count = state->sharing.met.is_shared = state->sharing.is_allowed = 0;
    state->region_end = 1;
    state->faults = state->chunks = 0;
    state->held_capability.address = state->held_task.address = state->held_incall.address = 0;
    state->held_tso.address = state->held_chunk.address = 0;
    state->incall = state->closures.sp = 0;
    state->snapshot.capability = 0;
    state->snapshot.capability_number = NO_CAPABILITY_NUMBER;
    state->snapshot.header_extra = state->snapshot.thread_count = 0;
    state->snapshot.kind = SNAPSHOT_SAMPLE;
    state->snapshot.flags = 0;
}

CAPTURE_INLINE void find_task(CaptureState *state, __u64 live_capability) {
    state->in_haskell = state->registers_are_live &&
                        is_haskell_level(state, state->snapshot.registers[REGISTER_SP]);
    if (state->registers_are_live)
        state->known.task = capability_field(state, live_capability, CAPABILITY_RUNNING_TASK);
    if (!load_task(state, state->known.task)) {
        state->known.task = 0;
        search_for_task(state);
    }
    if (state->in_haskell && is_outermost_incall(state))
        state->known.haskell_c_sp = state->snapshot.registers[REGISTER_SP];
}

// Needs the snapshot's ids and registers, and the state's inputs.
CAPTURE_INLINE void capture_os_thread(CaptureState *state) {
    const __u64 *registers = state->snapshot.registers;
    __u64 capability = registers[STG_BASE] - CAPABILITY_REGISTERS;
    state->snapshot.flags |= SNAPSHOT_HAS_REGISTERS;
    state->in_haskell = state->registers_are_live = (__u8)stg_registers_are_live(state);
    if (!state->in_haskell || registers[REGISTER_SP] != state->known.haskell_c_sp)
        find_task(state, capability);
    state->budget_end = state->used + state->stack_budget;
    // The usual case, which takes four reads in all.
    if (state->in_haskell && registers[REGISTER_SP] == state->known.haskell_c_sp) {
        state->snapshot.flags |= SNAPSHOT_IN_HASKELL;
        capture_haskell_thread(state, capability_field(state, capability, CAPABILITY_CURRENT_TSO),
                               capability, 1);
        capture_host(state);
        return;
    }
    int stops_at_haskell = capture_call_from_haskell(state);
    if (!stops_at_haskell) {
        // This is the scheduler, the collector or a callback, and those stacks are always copied
        // whole.
        state->sharing.is_allowed = 0;
        capture_c_stack(state, registers[REGISTER_SP]);
    }
    CaptureLoop loop = {state};
    state->budget_end = state->used + state->stack_budget;
    if (state->incall)
        capture_loop(MAX_NESTED_THREADS, capture_incall, &loop);
    if (stops_at_haskell)
        capture_host(state);
    else
        capture_collector(state);
}
