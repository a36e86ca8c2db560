// Tells how many allocated words the hit of a watchpoint stands for, for sampler.bpf.c.
#pragma once

// Compiled code allocates byte arrays of up to this size by itself (-fmax-inline-alloc-size).
#define MOST_INLINE_ARRAY_WORDS 16

// The type of the closure whose header may be at `address`, or 0.
static __attribute__((noinline)) __u32 type_at(CaptureState *state, __u64 address) {
    __u64 code = peek(state, address);
    return may_be_pointer(code) && !may_share_heap(code, address) ? type_of_code(state, code) : 0;
}

CAPTURE_INLINE int is_thunk_header(CaptureState *state, __u64 address) {
    __u32 type = type_at(state, address);
    return type_is_thunk(type) && type != TYPE_THUNK_STATIC;
}

// The words in the byte array whose size is at `address`, or 0.
CAPTURE_INLINE __u64 array_words(CaptureState *state, __u64 address) {
    if (type_at(state, address - WORD - state->snapshot.header_extra) != TYPE_ARR_WORDS)
        return 0;
    __u64 words = (peek(state, address) + WORD - 1) / WORD;
    return words <= MOST_INLINE_ARRAY_WORDS ? words : 0;
}

typedef struct {
    CaptureState *state;
    __u64 address;
    __u64 is_found;
} ArraySearch;

static long seek_array_around_hit(__u64 index, ArraySearch *search) {
    if (array_words(search->state, search->address - (index + 1) * WORD) <= index)
        return LOOP_GO_ON;
    search->is_found = 1;
    return LOOP_STOP;
}

// The word after a thunk's header is for its result, and is not written when it is allocated. So a
// write to it is no allocation, and the next word stands for both. It may hold an old header.
//
// The contents of a byte array may never be written either, so its size stands for them. But where
// a hit comes before its write, the size is not there yet.
CAPTURE_INLINE __u64 words_stood_for(CaptureState *state, __u64 address) {
    if (!capture_abi(state).watches_before_write) {
        ArraySearch search = {state, address};
        bpf_loop(MOST_INLINE_ARRAY_WORDS, seek_array_around_hit, &search, 0);
        __u64 contents = array_words(state, address);
        if (search.is_found || contents)
            return search.is_found ? 0 : 1 + contents;
    }
    __u64 header = address - WORD - state->snapshot.header_extra;
    if (is_thunk_header(state, header - WORD))
        return is_thunk_header(state, header - 2 * WORD - state->snapshot.header_extra) ? 1 : 2;
    return !is_thunk_header(state, header);
}

// After the stacks, which tell the capability and the size of a header.
CAPTURE_INLINE void capture_watch_hit(CaptureState *state, __u64 address) {
    Snapshot *snapshot = &state->snapshot;
    snapshot->weight = words_stood_for(state, address);
    CAPTURE_PUT(state, WatchHit, (WatchHit){address});
    capture_range(state, address, address + WORD);
    capture_range(state, snapshot->capability + CAPABILITY_ALLOCATED_EARLIEST,
                  snapshot->capability + CAPABILITY_ALLOCATED_LATEST + WORD);
}
