// Tells whose thunks a deep stack is forcing, for capture.h.
//
// A thunk that is being evaluated has an update frame on the stack: a code address, and then the
// thunk (rts/Updates.cmm). Until the thread next pauses, the thunk's first word is still its own
// code, which lies in the function that built it. A pause makes it a black hole, and a collection
// moves it, so that word can only be read at the moment of the sample.
#pragma once

#include "capture_regions.h"

enum {
    SHALLOWEST_CHAIN_BYTES = 4096,
    // The frames at the very top belong to the work of one thunk, and not to the chain.
    CHAIN_SEARCH_DEPTH_WORDS = 32,
    CHAIN_SEARCH_WORDS = 48,
    MAX_CHAIN_READS = 10,
};

static long try_update_frame(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    ChainSearch *search = &state->chain;
    __u64 code = state->words[index % TASK_SEARCH_WORDS];
    __u64 object = state->words[(index + 1) % TASK_SEARCH_WORDS];
    if (!may_be_pointer(code) || may_share_heap(code, state->chunk.address) ||
        code == search->other_frame || !may_share_heap(object, state->chunk.address))
        return LOOP_GO_ON;
    if (++search->reads > MAX_CHAIN_READS)
        return LOOP_STOP;
    if (code != search->update_frame && type_of_code(state, code) != TYPE_UPDATE_FRAME) {
        search->other_frame = code;
        return LOOP_GO_ON;
    }
    search->update_frame = code;
    // A chain repeats one thunk, or two in turn.
    __u64 thunk = peek(state, object);
    if (thunk == search->thunks[0] || thunk == search->thunks[1]) {
        CAPTURE_PUT(state, ChainThunk, (ChainThunk){thunk});
        return LOOP_STOP;
    }
    search->thunks[1] = search->thunks[0];
    search->thunks[0] = thunk;
    return LOOP_GO_ON;
}

// `sp` and `end` are those of the thread's top chunk.
CAPTURE_INLINE void find_chain_thunk(CaptureState *state, __u64 sp, __u64 end) {
    __u64 from = sp + CHAIN_SEARCH_DEPTH_WORDS * WORD;
    CaptureLoop loop = {state};
    state->chain = (ChainSearch){0};
    if (from + CHAIN_SEARCH_WORDS * WORD <= end &&
        capture_read(state, from, state->words, CHAIN_SEARCH_WORDS * WORD))
        capture_loop(CHAIN_SEARCH_WORDS - 1, try_update_frame, &loop);
}
