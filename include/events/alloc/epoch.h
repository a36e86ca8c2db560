// Shares out the bytes that the runtime has counted in a short stretch of time, an epoch, among the
// watchpoints' hits in it.
#pragma once

#include "capture/capture_queue.h"
#include "events/alloc/allocation_watcher.h"
#include "profile/checks.h"

// One reading of the runtime's count of allocated bytes.
typedef struct {
    uint64_t time;
    uint64_t bytes;
    bool is_at_collection;
    uint64_t by_kind[ALLOCATION_KIND_COUNT]; // at a collection: see AllocationCounts
} CounterReading;

// Bytes that one stack is charged with at one time.
typedef struct {
    uint64_t time;
    const Capture *capture;  // NULL if no stack is known
    const char *pseudo_name; // in that case, what stands for the stack
    AllocationKind kind;
    double bytes;
    double error; // of a hit's bytes
    bool is_far;  // see Watch
} Charge;

typedef struct {
    const CounterReading *readings; // two or more
    size_t reading_count;
    GArray *hits; // of Charge, with the bytes that each would stand for by itself
    bool is_last; // nothing may be left for a later one
} Epoch;

// What one epoch leaves for the next. Starts out as zeroes.
typedef struct {
    double owed[ALLOCATION_KIND_COUNT]; // bytes that had no hit to be charged to
    double surplus;                     // what hits stood for beyond the runtime's count
} Remainder;

// Charges that add up to the bytes between the first reading and the last, in order of time, but
// for the change in what is owed. Those of any part of the epoch add up to what the runtime counted
// in that part, to within about `period`'s worth at each end.
GArray *epoch_share_out(const Epoch *epoch, uint64_t period, Remainder *remainder);
