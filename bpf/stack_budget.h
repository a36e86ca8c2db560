// How much of a Haskell stack one sample may copy, for sampler.bpf.c.
//
// Deep stacks are the dear ones. If samples were dropped when buffers fill, those would be the ones
// lost, and the code that runs deep would seem cheaper than it is. If they were all copied at a
// high rate, the copying would slow that code, and it would seem dearer. So under either pressure
// every sample is kept, with only the top of its stack.
#pragma once

enum {
    // 500 MB a second on each CPU, which takes about a twentieth of its time.
    NANOSECONDS_PER_COPIED_BYTE = 2,
    // Credit is saved up for at most this many of the deepest stacks.
    SAVED_STACKS = 4,
    // A stack that is cut even at the limit is dear and tells little, so it is copied seldom.
    COST_OF_COPYING_IN_VAIN = 16,
    LARGEST_PARTIAL_BUDGET = 512 * 1024,
};

// Set by user space while it has more snapshots waiting than it should.
__u8 reader_is_behind;
__u64 cut_under_pressure;

// Time earns credit, which copying spends. Without enough for a whole stack, a sample spends half
// of what has been earned since the last, so that a whole one can be afforded again in a while.
CAPTURE_INLINE __u64 stack_budget(CaptureState *state) {
    __u64 elapsed = state->snapshot.time - state->credit_time;
    __u64 earned = (elapsed < 1ULL << 32 ? elapsed : 1ULL << 32) / NANOSECONDS_PER_COPIED_BYTE;
    __s64 credit = state->credit + (__s64)earned;
    __s64 most = (__s64)(SAVED_STACKS * max_stack);
    state->credit = credit < most ? credit : most;
    state->credit_time = state->snapshot.time;
    if (reader_is_behind || bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA) > 2 * wakeup_bytes)
        return SMALLEST_STACK_BUDGET;
    __u64 partial =
        earned / 2 < LARGEST_PARTIAL_BUDGET ? earned / 2 & -(__u64)WORD : LARGEST_PARTIAL_BUDGET;
    if (state->credit >= (__s64)max_stack || partial >= max_stack)
        return max_stack;
    return partial > SMALLEST_STACK_BUDGET ? partial : SMALLEST_STACK_BUDGET;
}

CAPTURE_INLINE void stack_budget_charge(CaptureState *state) {
    int is_cut_here = state->is_cut && !state->sharing.met.is_shared;
    int is_in_vain = is_cut_here && state->used > LARGEST_PARTIAL_BUDGET + MAX_C_STACK_BYTES;
    state->credit -= (__s64)(state->used * (is_in_vain ? COST_OF_COPYING_IN_VAIN : 1));
    // C stacks are charged but cannot be cut, so the debt needs a bound.
    __s64 least = -(__s64)(COST_OF_COPYING_IN_VAIN * max_stack);
    state->credit = state->credit > least ? state->credit : least;
    if (is_cut_here && state->stack_budget < max_stack)
        __sync_fetch_and_add(&cut_under_pressure, 1);
}
