// Copies one Haskell thread's label and stack chunks, for capture.h.
#pragma once

#include "capture_chain.h"
#include "capture_regions.h"

// Reads a chunk's header into the state, if the chunk is plausible.
CAPTURE_INLINE int load_chunk(CaptureState *state, __u64 chunk, __u64 extra) {
    __u64 size = chunk_field(state, chunk, extra + CHUNK_SIZE_IN_WORDS);
    state->chunk = stack_chunk(chunk, extra, size, chunk_field(state, chunk, extra + CHUNK_SP));
    return chunk_is_sound(&state->chunk);
}

// Which of the two header sizes fits also tells whether the program is a profiled build.
CAPTURE_INLINE int load_top_chunk(CaptureState *state, __u64 tso) {
    __u64 extra = 0;
    if (!load_chunk(state, tso_field(state, tso, TSO_STACK), extra)) {
        extra = PROFILING_HEADER_BYTES;
        if (!load_chunk(state, tso_field(state, tso, extra + TSO_STACK), extra))
            return 0;
    }
    state->snapshot.header_extra = (__u32)extra;
    return 1;
}

CAPTURE_INLINE void capture_chunk_header(CaptureState *state) {
    __u8 *place = place_for(state, state->chunk.address);
    if (!place)
        return;
    for (int i = 0; i < (PROFILING_HEADER_BYTES + CHUNK_FRAMES) / WORD; i++)
        ((__u64 *)place)[i] = state->held_chunk.words[i];
    keep_placed(state, state->chunk.address, state->snapshot.header_extra + CHUNK_FRAMES);
}

// The word that lies `distance` bytes before the end of the chunk that has just been copied.
CAPTURE_INLINE __u64 word_before_end(CaptureState *state, __u64 distance) {
    __u64 at = state->used - distance;
    KEEP_CHECKED(at);
    if (state->region_end != state->chunk.end || at > CAPTURE_DATA_LIMIT(capture_max_stack(state)))
        return peek(state, state->chunk.end - distance);
    return *(const __u64 *)(capture_data(state) + at);
}

static long copy_chunk(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 extra = state->snapshot.header_extra;
    __u64 from = state->chunk.sp;
    __u64 to = state->chunk.end;
    if (state->used >= state->budget_end || state->faults > MAX_FAULTS ||
        state->chunks++ > capture_max_stack(state) / SMALLEST_CHUNK_BYTES) {
        state->is_cut = 1;
        return LOOP_STOP;
    }
    if (to - from > state->budget_end - state->used) {
        to = from + (state->budget_end - state->used);
        state->is_cut = 1;
    }
    capture_chunk_header(state);
    capture_range(state, from, to);
    if (state->is_cut)
        return LOOP_STOP;
    // If the chunk's last frame is an underflow frame, its last word is the next chunk.
    __u64 next = word_before_end(state, WORD);
    __u64 before_stop_frame = word_before_end(state, 2 * WORD + extra);
    __u64 chunk = state->chunk.address;
    if (may_share_heap(next, chunk) && load_chunk(state, next, extra))
        return state->chunk.end - state->chunk.sp >= SMALLEST_SHARED_BYTES &&
                       share_below(state, chunk)
                   ? LOOP_STOP
                   : LOOP_GO_ON;
    // A thread that C has started has a bare code address there, that of stg_forceIO. Others have
    // the tagged pointer of an exception handler.
    state->was_called_from_c =
        may_be_pointer(before_stop_frame) && !may_share_heap(before_stop_frame, chunk);
    return LOOP_STOP;
}

CAPTURE_INLINE void lower_sp_to(CaptureState *state, __u64 candidate) {
    if (candidate > chunk_sp_limit(&state->chunk) && candidate < state->chunk.sp)
        state->chunk.sp = candidate;
}

static long find_spilled_sp(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    lower_sp_to(state, peek(state, state->snapshot.registers[REGISTER_SP] + index * WORD));
    return LOOP_GO_ON;
}

// C code may have put Sp anywhere. Take all of a usual chunk; in a huge one, start from the
// lowest pointer into it.
CAPTURE_INLINE void choose_running_sp(CaptureState *state) {
    __u64 sp = state->snapshot.registers[STG_SP];
    __u64 size = state->chunk.end - state->chunk.address;
    if (state->in_haskell) {
        state->chunk.sp = sp;
    } else if (state->registers_are_live) {
        state->chunk.sp = sp < state->chunk.sp ? sp : state->chunk.sp;
    } else if (size <= USUAL_CHUNK_BYTES && size <= state->stack_budget / 4) {
        state->chunk.sp = state->chunk.first;
    } else {
        CaptureLoop loop = {state};
        lower_sp_to(state, sp);
        capture_loop(SPILL_SEARCH_WORDS, find_spilled_sp, &loop);
    }
}

// Before GHC 9.6 another field lies there, which is never a byte array.
CAPTURE_INLINE void capture_label(CaptureState *state, __u64 array, SnapshotThread *thread) {
    if (!may_share_heap(array, state->chunk.address) ||
        type_of_code(state, peek(state, array)) != TYPE_ARR_WORDS)
        return;
    array += state->snapshot.header_extra;
    __u64 size = peek(state, array + BYTE_ARRAY_LENGTH);
    thread->label = array + BYTE_ARRAY_PAYLOAD;
    thread->label_size = (__u16)(size < MAX_LABEL_BYTES ? size : MAX_LABEL_BYTES);
    capture_range(state, thread->label, thread->label + thread->label_size);
}

// What to add to the offsets of a thread's later fields. Where its capability lies tells that.
CAPTURE_INLINE __u64 tso_shift(CaptureState *state, __u64 tso, __u64 capability) {
    __u64 shift = state->snapshot.header_extra + TSO_SHIFT_FROM_9_10;
    return tso_field(state, tso, shift + TSO_CAPABILITY) == capability
               ? shift
               : state->snapshot.header_extra;
}

CAPTURE_INLINE void capture_capability(CaptureState *state, __u64 capability) {
    state->snapshot.capability = capability;
    state->snapshot.capability_number =
        (__u16)capability_field(state, capability, CAPABILITY_NUMBER);
}

// `capability` is the one that the thread belongs to.
CAPTURE_INLINE int capture_haskell_thread(CaptureState *state, __u64 tso, __u64 capability,
                                          __u8 is_running) {
    if (state->snapshot.thread_count >= MAX_NESTED_THREADS || !load_top_chunk(state, tso))
        return 0;
    // Masked, since Linux 6.1 forgets the bounds of a value that was spilled before its check.
    __u64 count = state->snapshot.thread_count;
    KEEP_CHECKED(count);
    SnapshotThread *thread = &state->snapshot.threads[count % MAX_NESTED_THREADS];
    state->snapshot.thread_count++;
    __u64 fields = tso_shift(state, tso, capability);
    *thread = (SnapshotThread){.id = (__u32)tso_field(state, tso, fields + TSO_ID),
                               .chunk = state->chunk.address,
                               .is_running = is_running};
    if (count == 0)
        capture_capability(state, capability);
    capture_label(state, tso_field(state, tso, fields + TSO_LABEL), thread);
    if (is_running)
        choose_running_sp(state);
    CaptureLoop loop = {state};
    __u64 sp = state->chunk.sp;
    __u64 end = state->chunk.end;
    if (count == 0 && (!is_running || state->registers_are_live)) {
        state->closures.sp = is_running ? state->snapshot.registers[STG_SP] : sp;
        state->closures.end = end;
    }
    state->is_cut = state->was_called_from_c = 0;
    // While a thread runs, in Haskell code or in an unsafe call, no collection does, so the counts
    // of collections can be trusted. During a safe call they cannot.
    state->sharing.is_allowed &= is_running && count == 0;
    capture_loop(CAPTURE_MAX_STEPS, copy_chunk, &loop);
    // Only a thread that runs has update frames that no pause has touched.
    if (state->in_haskell && count == 0 &&
        (state->is_cut || state->sharing.met.is_shared || state->used > SHALLOWEST_CHAIN_BYTES))
        find_chain_thunk(state, sp, end);
    thread->is_cut = state->is_cut;
    return 1;
}
