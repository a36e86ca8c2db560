// How much of a moment's allocation went each way, from two readings of the runtime's counters.
#pragma once

#include "rts/runtime.h"

// The ways in which an object is allocated (rts/sm/Storage.c). Only the first is done by compiled
// code; for the others it calls the runtime, and the object's words may never be written.
typedef enum {
    ALLOCATED_INLINE, // in the nursery, by moving the heap pointer
    ALLOCATED_LARGE,  // over 3 KB, in blocks of its own
    ALLOCATED_PINNED, // smaller, in a capability's block for pinned objects
    ALLOCATED_ARRAY,  // smaller, such as the array of a Text, in a block taken from the nursery
    ALLOCATION_KIND_COUNT,
} AllocationKind;

typedef struct {
    uint64_t total;
    uint64_t bytes[ALLOCATION_KIND_COUNT]; // of the kinds that the runtime allocates
} AllocationMix;

typedef struct {
    uint32_t collections;
    uint64_t total;
    uint64_t large;
    // The runtime puts blocks on the front of these lists.
    uint64_t pinned_lists[MAX_CAPABILITIES];
    uint64_t array_lists[MAX_CAPABILITIES];
} AllocationCounters;

void allocation_counters_read(const Runtime *runtime, const Memory *memory,
                              AllocationCounters *out);
// Adds what was allocated since `earlier`. False if a collection has reset the counters meanwhile.
bool allocation_mix_add(AllocationMix *mix, const Runtime *runtime, const Memory *memory,
                        const AllocationCounters *earlier);
// The word that the runtime writes when it allocates a large object, or starts a new block for one
// of the other two kinds.
uint64_t allocation_counter_address(const Runtime *runtime, uint64_t capability,
                                    AllocationKind kind);
