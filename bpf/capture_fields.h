// Reads the fields of the runtime's structures, for capture.h.
#pragma once

#include "capture_state.h"

#define CAPTURE_INLINE static inline __attribute__((always_inline, unused))

// Makes the compiler use the very value whose bounds the verifier saw checked.
#define KEEP_CHECKED(value) __asm__ volatile("" : "+r"(value))

CAPTURE_INLINE Abi capture_abi(CaptureState *state) {
    return abi_of(capture_architecture(state));
}

CAPTURE_INLINE __u64 peek(CaptureState *state, __u64 address) {
    __u64 word = 0;
    capture_read(state, address, &word, sizeof word);
    return word;
}

CAPTURE_INLINE __u32 peek_half(CaptureState *state, __u64 address) {
    __u32 half = 0;
    capture_read(state, address, &half, sizeof half);
    return half;
}

CAPTURE_INLINE __u32 type_of_code(CaptureState *state, __u64 code) {
    return peek_half(state, code - INFO_TABLE_BYTES + __builtin_offsetof(InfoTable, type));
}

CAPTURE_INLINE int may_be_pointer(__u64 word) {
    return word >= CAPTURE_PAGE_BYTES && word % WORD == 0 && word >> USER_ADDRESS_BITS == 0;
}

CAPTURE_INLINE int may_share_heap(__u64 word, __u64 heap_object) {
    return may_be_pointer(word) && is_near_in_heap(word, heap_object);
}

// What lies past the end of a structure may be on a page that was never touched.
static __attribute__((noinline)) int hold(CaptureState *state, Held *held, __u64 address,
                                          __u32 size) {
    if (held->address == address)
        return 0;
    held->address = address;
    if (capture_read(state, address, held->words, size))
        return 0;
    __u64 in_page = -address % CAPTURE_PAGE_BYTES;
    KEEP_CHECKED(in_page);
    return in_page > 0 && in_page < size && in_page < sizeof held->words &&
           capture_read(state, address, held->words, (__u32)in_page);
}

// The word at `offset` in the structure at `address`, of which `size` bytes are of use.
CAPTURE_INLINE __u64 field(CaptureState *state, Held *held, __u64 address, __u32 size,
                           __u64 offset) {
    if (!may_be_pointer(address))
        return 0;
    hold(state, held, address, size);
    return held->words[offset / WORD % HELD_WORDS];
}

CAPTURE_INLINE __u64 capability_field(CaptureState *state, __u64 capability, __u64 offset) {
    return field(state, &state->held_capability, capability + CAPABILITY_CURRENT_TSO,
                 CAPABILITY_RUNNING_TASK + WORD - CAPABILITY_CURRENT_TSO,
                 offset - CAPABILITY_CURRENT_TSO);
}

CAPTURE_INLINE __u64 task_field(CaptureState *state, __u64 task, __u64 offset) {
    return field(state, &state->held_task, task, TASK_INCALL_WITH_LONG_MUTEX + WORD, offset);
}

CAPTURE_INLINE __u64 incall_field(CaptureState *state, __u64 incall, __u64 offset) {
    return field(state, &state->held_incall, incall, INCALL_PREVIOUS + WORD, offset);
}

CAPTURE_INLINE __u64 tso_field(CaptureState *state, __u64 tso, __u64 offset) {
    return field(state, &state->held_tso, tso,
                 PROFILING_HEADER_BYTES + TSO_SHIFT_FROM_9_10 + TSO_LABEL + WORD, offset);
}

CAPTURE_INLINE __u64 chunk_field(CaptureState *state, __u64 chunk, __u64 offset) {
    return field(state, &state->held_chunk, chunk, PROFILING_HEADER_BYTES + CHUNK_FRAMES, offset);
}
