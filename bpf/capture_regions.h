// Adds regions to the snapshot, for capture.h.
#pragma once

#include "capture_fields.h"

CAPTURE_INLINE __u8 *capture_data(CaptureState *state) {
    return (__u8 *)(&state->snapshot + 1);
}

// Where the contents of a region that is no memory go. Only the verifier can imagine it to be NULL.
CAPTURE_INLINE void *region_place(CaptureState *state) {
    __u64 at = state->used;
    KEEP_CHECKED(at);
    return at > CAPTURE_REGION_LIMIT(capture_max_stack(state))
               ? 0
               : capture_data(state) + at + sizeof(SnapshotRegion);
}

CAPTURE_INLINE void region_keep(CaptureState *state, void *place, RegionType type, __u64 size) {
    size += -size % WORD;
    ((SnapshotRegion *)place)[-1] = (SnapshotRegion){0, (__u32)size, type};
    state->used += sizeof(SnapshotRegion) + size;
    state->region_end = 1;
}

#define CAPTURE_PUT(state, Type, value)                                                            \
    do {                                                                                           \
        Type *place = region_place(state);                                                         \
        if (place) {                                                                               \
            *place = value;                                                                        \
            region_keep(state, place, REGION_##Type, sizeof(Type));                                \
        }                                                                                          \
    } while (0)

// Where the bytes of `address` go, or NULL if the snapshot is full. Adjacent ones share a region.
CAPTURE_INLINE __u8 *place_for(CaptureState *state, __u64 address) {
    __u64 at = state->used + (address == state->region_end ? 0 : sizeof(SnapshotRegion));
    KEEP_CHECKED(at);
    return at > CAPTURE_DATA_LIMIT(capture_max_stack(state)) ? 0 : capture_data(state) + at;
}

// Keeps what has been put at place_for(address).
static __attribute__((noinline)) int keep_placed(CaptureState *state, __u64 address, __u64 size) {
    int continues = address == state->region_end;
    __u64 header = continues ? state->region_header : state->used;
    KEEP_CHECKED(header);
    if (header > CAPTURE_DATA_LIMIT(capture_max_stack(state)))
        return 0;
    SnapshotRegion *region = (SnapshotRegion *)(capture_data(state) + header);
    if (!continues)
        *region = (SnapshotRegion){address, .type = REGION_MEMORY};
    region->size = (__u32)(address + size - region->address);
    state->region_header = header;
    state->region_end = address + size;
    state->used += size + (continues ? 0 : sizeof *region);
    return 1;
}

// After a fault the rest is copied page by page, skipping those that are not in memory.
static long copy_stride(__u64 index, CaptureLoop *loop) {
    CaptureState *state = loop->state;
    __u64 address = state->copy_from;
    __u8 *place = place_for(state, address);
    if (!place || address >= state->copy_to || state->faults > MAX_FAULTS)
        return LOOP_STOP;
    __u64 size = state->copy_stride - address % CAPTURE_PAGE_BYTES;
    if (size > state->copy_to - address)
        size = state->copy_to - address;
    KEEP_CHECKED(size);
    if (size > CAPTURE_STRIDE_BYTES)
        return LOOP_STOP;
    if (capture_read(state, address, place, (__u32)size)) {
        keep_placed(state, address, size);
    } else {
        state->faults++;
        size = state->copy_stride == CAPTURE_PAGE_BYTES ? size : 0;
        state->copy_stride = CAPTURE_PAGE_BYTES;
    }
    state->copy_from = address + size;
    return state->copy_from < state->copy_to ? LOOP_GO_ON : LOOP_STOP;
}

CAPTURE_INLINE void capture_range(CaptureState *state, __u64 from, __u64 to) {
    CaptureLoop loop = {state};
    state->copy_from = from & -(__u64)WORD;
    state->copy_to = (to + WORD - 1) & -(__u64)WORD;
    state->copy_stride = CAPTURE_STRIDE_BYTES;
    capture_loop(CAPTURE_MAX_STEPS, copy_stride, &loop);
}
