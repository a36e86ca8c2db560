// How much of a Haskell stack one sample may copy, for sampler.bpf.c.
//
// Deep stacks are the dear ones. If samples were dropped when buffers fill, those would be the ones
// lost, and the code that runs deep would seem cheaper than it is. If they were all copied at a
// high rate, the copying would slow that code, and it would seem dearer. So under either pressure
// every sample is kept, with only the top of its stack.
#pragma once

enum {
    SMALLEST_STACK_BUDGET = 2048,
    // 500 MB a second on each CPU, which takes about a twentieth of its time.
    NANOSECONDS_PER_COPIED_BYTE = 2,
    // Credit is saved up for at most this many of the deepest stacks.
    SAVED_STACKS = 16,
};

// Set by user space while it has more snapshots waiting than it should.
__u8 reader_is_behind;
__u64 cut_under_pressure;

// Time earns credit, which copying spends. Without enough for a whole stack, a sample spends half
// of what has been earned since the last, so that a whole one can be afforded again in a while.
CAPTURE_INLINE __u64 stack_budget(CaptureState *state) {
    __u64 earned = (state->snapshot.time - state->credit_time) / NANOSECONDS_PER_COPIED_BYTE;
    __u64 credit = state->credit + earned;
    state->credit = credit < SAVED_STACKS * max_stack ? credit : SAVED_STACKS * max_stack;
    state->credit_time = state->snapshot.time;
    if (reader_is_behind || bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA) > 2 * wakeup_bytes)
        return SMALLEST_STACK_BUDGET;
    if (state->credit >= max_stack)
        return max_stack;
    return earned / 2 > SMALLEST_STACK_BUDGET ? earned / 2 & -(__u64)WORD : SMALLEST_STACK_BUDGET;
}

CAPTURE_INLINE void stack_budget_charge(CaptureState *state) {
    state->credit -= state->used < state->credit ? state->used : state->credit;
    if (state->is_cut && state->stack_budget < max_stack)
        __sync_fetch_and_add(&cut_under_pressure, 1);
}
