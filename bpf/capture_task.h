// Finds the runtime's Task for the interrupted OS thread, for capture.h.
#pragma once

#include "capture_fields.h"

CAPTURE_INLINE int may_be_capability(__u64 word) {
    return may_be_pointer(word) && word % CAPABILITY_ALIGNMENT == 0;
}

CAPTURE_INLINE int load_incall_at(CaptureState *state, __u64 task, __u64 offset) {
    __u64 incall = task_field(state, task, offset);
    if (incall_field(state, incall, INCALL_TASK) != task)
        return 0;
    state->known.task = task;
    state->incall = incall;
    state->task_capability = task_field(state, task, offset - WORD);
    return 1;
}

// Two structures that point to each other prove little, since any circular list has them.
CAPTURE_INLINE int load_only_task(CaptureState *state, __u64 task) {
    __u64 capability = task_field(state, task, TASK_INCALL_NON_THREADED - WORD);
    return may_be_capability(capability) &&
           capability_field(state, capability, CAPABILITY_RUNNING_TASK) == task &&
           load_incall_at(state, task, TASK_INCALL_NON_THREADED);
}

// Accepts only this OS thread's own Task. Without threads, the runtime has just one.
CAPTURE_INLINE int load_task(CaptureState *state, __u64 task) {
    if (!may_be_pointer(task))
        return 0;
    if (state->thread_pointer - task_field(state, task, TASK_OS_THREAD) >
        capture_abi(state).descriptor_bytes_below)
        return load_only_task(state, task);
    return load_incall_at(state, task, TASK_INCALL) ||
           load_incall_at(state, task, TASK_INCALL_BEFORE_9_2) ||
           (capture_abi(state).has_long_mutex &&
            load_incall_at(state, task, TASK_INCALL_WITH_LONG_MUTEX));
}

static long try_thread_local(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    return load_task(state, state->words[(TASK_SEARCH_WORDS - 1 - index) % TASK_SEARCH_WORDS]);
}

static long try_stacked_capability(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 capability = state->words[index % TASK_SEARCH_WORDS];
    return may_be_capability(capability) &&
           load_task(state, capability_field(state, capability, CAPABILITY_RUNNING_TASK));
}

// The words below `address` or from it on; or else those of them in its own page.
CAPTURE_INLINE void read_words_beside(CaptureState *state, __u64 address, int are_below) {
    if (capture_read(state, address - (are_below ? sizeof state->words : 0), state->words,
                     sizeof state->words))
        return;
    __u64 size = (are_below ? address : -address) % CAPTURE_PAGE_BYTES;
    KEEP_CHECKED(size);
    if (size <= sizeof state->words)
        capture_read(state, address - (are_below ? size : 0), state->words, (__u32)size);
}

// With no help from the registers, as when attaching in the middle of a long foreign call. The
// threaded runtime keeps its Task in a thread-local variable, or on some CPUs under a pthread key,
// whose value lies in the thread's descriptor. In the other, `main` has the capability in its
// frame.
CAPTURE_INLINE void search_for_task(CaptureState *state) {
    CaptureLoop loop = {state};
    read_words_beside(state, state->thread_pointer, 1);
    capture_loop(TASK_SEARCH_WORDS, try_thread_local, &loop);
    if (!state->incall && capture_abi(state).descriptor_bytes_below) {
        read_words_beside(state, state->thread_pointer, 0);
        capture_loop(TASK_SEARCH_WORDS, try_thread_local, &loop);
    }
    if (state->incall || state->snapshot.tid != state->snapshot.pid)
        return;
    read_words_beside(state, state->main_stack_top, 1);
    capture_loop(TASK_SEARCH_WORDS, try_stacked_capability, &loop);
}
