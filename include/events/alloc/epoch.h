// Shares out the bytes that the runtime has counted in a short stretch of time, an epoch, among the
// watchpoints' hits in it.
#pragma once

#include "capture/capture_queue.h"
#include "events/alloc/allocation_watcher.h"

// One reading of the runtime's count of allocated bytes.
typedef struct {
    uint64_t time;
    uint64_t bytes;
    uint32_t collections;
} Reading;

// Bytes that one stack is charged with at one time.
typedef struct {
    uint64_t time;
    const Capture *capture;  // NULL if no stack is known
    const char *pseudo_name; // in that case, what stands for the stack
    AllocationKind kind;
    double bytes;
} Charge;

typedef struct {
    const Reading *readings; // two or more
    size_t reading_count;
    GArray *hits; // of Charge, with the bytes that each would stand for by itself
    AllocationMix mix;
    uint64_t whole_nursery; // see Watch
} Epoch;

#define PSEUDO_NOT_SAMPLED "[not sampled]"

// Charges that add up to the bytes between the first reading and the last, in order of time. Those
// of any part of the epoch add up to what the runtime counted in that part, to within about
// `period`'s worth at each end.
GArray *epoch_share_out(const Epoch *epoch, uint64_t period);
