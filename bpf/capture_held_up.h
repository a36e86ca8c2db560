// Counts the Haskell threads that a collection keeps from running, for capture.h.
//
// Each capability that takes part in a collection has an OS thread at work, which gives samples of
// its own. The others are taken over by the Task that leads it (scheduleDoGC, in rts/Schedule.c).
// So each capability is held by exactly one OS thread, and would run one Haskell thread if it has
// any that is runnable.
#pragma once

#include "capture_regions.h"

CAPTURE_INLINE int has_runnable_thread(CaptureState *state, __u64 capability) {
    return peek_half(state, capability + CAPABILITY_RUN_QUEUE_LENGTH) > 0;
}

static long count_other_capability(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 capability = loop->facts->capabilities[index % MAX_NOTED_CAPABILITIES];
    if (capability != state->snapshot.capability &&
        peek(state, capability + CAPABILITY_RUNNING_TASK) == state->known.task &&
        has_runnable_thread(state, capability))
        state->held_up.threads++;
    return LOOP_GO_ON;
}

// After capture_os_thread. Without `facts`, only the OS thread's own capability is known.
CAPTURE_INLINE void capture_held_up(CaptureState *state, const RuntimeFacts *facts) {
    if (!state->snapshot.capability ||
        (state->snapshot.thread_count > 0 && state->snapshot.threads[0].is_running))
        return;
    state->held_up.threads = (__u64)has_runnable_thread(state, state->snapshot.capability);
    CaptureLoop loop = {state, facts};
    if (facts)
        capture_loop(facts->capability_count, count_other_capability, &loop);
    CAPTURE_PUT(state, HeldUp, state->held_up);
}
