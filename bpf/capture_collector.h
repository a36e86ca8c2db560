// Copies what the garbage collector is working on, for capture.h. The next collection destroys it.
//
// Which register holds an object, or the field that is being followed, only the collector's code
// can tell (see unwind/collector.c). So this takes the first words behind every register, and
// behind the pointers into the heap that the innermost functions have saved on the C stack. If a
// register points to such a pointer, it may be the field. Then this takes the start of that closure
// and of its block's descriptor too.
#pragma once

#include "capture_regions.h"

enum { SAVED_POINTER_WORDS = 40, MAX_FOLLOWED_GENERATIONS = 8 };

// Returns the first word, or 0.
static __attribute__((noinline)) __u64 capture_pointee(CaptureState *state, __u64 address) {
    __u8 *place = place_for(state, address);
    if (!place || !capture_read(state, address, place, POINTEE_WORDS * WORD))
        return 0;
    keep_placed(state, address, (__u64)POINTEE_WORDS * WORD);
    return *(const __u64 *)place;
}

// Many registers and saved words are the same, and each read costs a good part of a microsecond.
CAPTURE_INLINE int is_repeat(CaptureState *state, __u64 word) {
    __u64 *slot = &state->pointees[(word ^ word >> 4 ^ word >> 12) / WORD % REMEMBERED_POINTEES];
    __u64 earlier = *slot;
    *slot = word;
    return earlier == word;
}

static long follow_collectors_word(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 heap = state->collecting.heap;
    __u64 word = state->words[index % TASK_SEARCH_WORDS];
    if (index <= REGISTER_SP || !may_be_pointer(word) ||
        (is_near_in_heap(word, heap) ? IS_IN_DESCRIPTORS(word) : index >= REGISTER_COUNT) ||
        is_repeat(state, word))
        return LOOP_GO_ON;
    __u64 child = untag(capture_pointee(state, word));
    // A read that faults costs several times as much. The 1 sets a child apart from a word.
    if (index < REGISTER_COUNT && heap && may_share_heap(child, heap) &&
        !IS_IN_DESCRIPTORS(child) && !is_repeat(state, child + 1)) {
        capture_pointee(state, child);
        capture_pointee(state, BLOCK_DESCRIPTOR(child));
    }
    return LOOP_GO_ON;
}

// Each generation points to the next, and the oldest to itself. They lie in an array.
static long seek_oldest_generation(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 own = state->generation;
    __u64 next = peek(state, own + GENERATION_NEXT);
    if (next == own && index == 0)
        state->collecting.is_major = 1;
    if (next <= own || peek(state, next + GENERATION_NEXT) != next) {
        state->generation = next;
        return next <= own ? LOOP_STOP : LOOP_GO_ON;
    }
    // A collection starts by setting aside the blocks of the generations that it collects.
    __u64 end = next + (next - own);
    state->collecting.is_major = peek(state, end - GENERATION_OLD_BLOCKS_FROM_END) != 0;
    state->collecting.marks_in_place = peek_half(state, end - GENERATION_MARK_FROM_END);
    return LOOP_STOP;
}

// For an OS thread of the runtime's that runs no Haskell thread. It collects if it has a
// capability, or with none if it is the non-moving collector's.
CAPTURE_INLINE void capture_collector(CaptureState *state) {
    const Snapshot *snapshot = &state->snapshot;
    __u64 capability = state->task_capability;
    if (!state->known.task ||
        (snapshot->thread_count > 0 &&
         (snapshot->threads[0].is_running ||
          capability_field(state, capability, CAPABILITY_RUNNING_TASK) != state->known.task)))
        return;
    CaptureLoop loop = {state};
    __u64 nursery = capability_field(state, capability, CAPABILITY_NURSERY);
    state->collecting = (Collecting){nursery ? peek(state, nursery) : 0};
    if (state->collecting.heap) {
        state->generation = peek(state, state->collecting.heap + BLOCK_GENERATION);
        state->collecting.is_early =
            peek_half(state, state->generation + GENERATION_COLLECTIONS) < EARLY_COLLECTIONS;
        capture_loop(MAX_FOLLOWED_GENERATIONS, seek_oldest_generation, &loop);
    }
    CAPTURE_PUT(state, Collecting, state->collecting);
    __builtin_memset(state->pointees, 0, sizeof state->pointees);
    for (int i = 0; i < REGISTER_COUNT; i++)
        state->words[i] = snapshot->registers[i];
    capture_read(state, snapshot->registers[REGISTER_SP], state->words + REGISTER_COUNT,
                 SAVED_POINTER_WORDS * WORD);
    capture_loop(REGISTER_COUNT + SAVED_POINTER_WORDS, follow_collectors_word, &loop);
}
