// Which Haskell thread makes a system call. Every request asks, so this mostly takes two reads once
// the OS thread's Task is known. capture.h describes the structures.
#pragma once

#include "probes.h"

// The verifier follows a static function anew along every path that leads to it, but one that is
// not static only once. It then takes any pointer that is passed to be possibly NULL; and Linux 6.1
// takes one to a structure with no tag for the context.
#define VERIFIED_ONCE __attribute__((noinline))

#define EAGER_TASK_SEARCHES 16
#define TASK_SEARCH_INTERVAL 100000000 // nanoseconds

// Zeroes at first.
typedef struct CallerTask {
    __u64 task;
    __u64 incall_offset;
    __u64 capability; // that it had last
    __u64 searches;
    __u64 searched_at;
} CallerTask;

CAPTURE_INLINE int has_incall_at(CaptureState *state, __u64 offset) {
    return task_field(state, state->known.task, offset) == state->incall &&
           task_field(state, state->known.task, offset - WORD) == state->task_capability;
}

// A thread of another language has none, and is not searched at each of its calls.
CAPTURE_INLINE int find_caller_task(CallerTask *own, __u64 now) {
    if (own->searches++ >= EAGER_TASK_SEARCHES && now - own->searched_at < TASK_SEARCH_INTERVAL)
        return 0;
    own->searched_at = now;
    __u32 index = claim_state() - 1;
    CaptureState *state = bpf_map_lookup_elem(&probe_states, &index);
    if (!state)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    capture_begin(state);
    identify(&state->snapshot, task, current_id(task->group_leader));
    state->known_owner = state->known.task = 0;
    state->thread_pointer = THREAD_POINTER(task);
    state->main_stack_top = task->mm->start_stack;
    search_for_task(state);
    if (state->incall) {
        own->task = state->known.task;
        own->incall_offset = has_incall_at(state, TASK_INCALL_NON_THREADED)
                                 ? TASK_INCALL_NON_THREADED
                             : has_incall_at(state, TASK_INCALL_BEFORE_9_2) ? TASK_INCALL_BEFORE_9_2
                             : has_incall_at(state, TASK_INCALL)            ? TASK_INCALL
                                                                 : TASK_INCALL_WITH_LONG_MUTEX;
    }
    release_state(index);
    return 0;
}

// Where the thread's capability lies tells how far its version and way have moved its id.
CAPTURE_INLINE __u32 id_of_thread(__u64 tso, __u64 capability) {
    enum { BETWEEN = (TSO_CAPABILITY - TSO_ID) / WORD };
    enum { SHIFTS = (PROFILING_HEADER_BYTES + TSO_SHIFT_FROM_9_10) / WORD + 1 };
    __u64 words[BETWEEN + SHIFTS];
    if (!tso || bpf_probe_read_user(words, sizeof words, (const void *)(tso + TSO_ID)) != 0)
        return 0;
#pragma unroll
    for (int shift = 0; shift < SHIFTS; shift++) {
        if (words[BETWEEN + shift] == capability)
            return (__u32)words[shift];
    }
    return 0;
}

// 0 unless the Task has that capability, and runs a thread on it.
CAPTURE_INLINE __u32 running_thread(const CallerTask *own) {
    enum { BETWEEN = (CAPABILITY_RUNNING_TASK - CAPABILITY_CURRENT_TSO) / WORD };
    __u64 words[BETWEEN + 1];
    bpf_probe_read_user(words, sizeof words,
                        (const void *)(own->capability + CAPABILITY_CURRENT_TSO));
    return words[BETWEEN] == own->task ? id_of_thread(words[0], own->capability) : 0;
}

// 0 if the call is not made for a Haskell thread.
VERIFIED_ONCE __u32 calling_thread(CallerTask *own, __u64 now) {
    if (!own)
        return 0;
    if (!own->task)
        find_caller_task(own, now);
    __u32 id = own->capability ? running_thread(own) : 0;
    __u64 pair[2];
    if (id || !own->task ||
        bpf_probe_read_user(pair, sizeof pair,
                            (const void *)(own->task + own->incall_offset - WORD)))
        return id;
    own->capability = pair[0];
    _Static_assert(INCALL_SUSPENDED_CAPABILITY == INCALL_SUSPENDED_TSO + WORD, "they are a pair");
    bpf_probe_read_user(pair, sizeof pair, (const void *)(pair[1] + INCALL_SUSPENDED_TSO));
    return pair[0] ? id_of_thread(pair[0], pair[1]) : running_thread(own);
}

CAPTURE_INLINE int caller_is_without_threads(const CallerTask *own) {
    return own->incall_offset == TASK_INCALL_NON_THREADED;
}
