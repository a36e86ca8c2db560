// What a sampler and the collector tell each other of one process's runtime.
#pragma once

#include <linux/types.h>

enum {
    MAX_NOTED_PROCESSES = 1024,
    MAX_NOTED_CAPABILITIES = 256,
    MAX_NOTED_NURSERIES = 256,
    HELD_DESCRIPTORS = 16,
};

// The collector writes these. With BPF, a forked child gets a copy, and an exec removes them.
typedef struct {
    __u64 exit_copy; // where the copy that is made at its exit starts
    // The bytes that its parent had allocated when it was forked, or 0.
    __u64 inherited_bytes;
    __u64 large_counter;    // the address of the count of words in new large objects
    __u64 nurseries;        // the runtime's array of them
    __u32 nursery_count;    // 0 if they are not known, or are too many
    __u32 capability_count; // likewise
    __u32 allocated_offset; // these two are in a Capability
    __u32 pinned_offset;
    __u64 capabilities[MAX_NOTED_CAPABILITIES];
} RuntimeFacts;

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
    __u64 time;                         // of the end of the latest collection that was seen
    __u64 allocated;                    // the runtime's own count then, in bytes
    __u64 bytes[ALLOCATION_KIND_COUNT]; // see allocation_tally.h; only their growth has a meaning
} AllocationCounts;

// The BPF program writes these. All but the first are its own.
typedef struct {
    AllocationCounts counts;
    __u64 window;
    __u64 window_start;
    __u64 window_cost;
    __u64 window_bytes[ALLOCATION_KIND_COUNT];
    __u64 cycle_bytes[ALLOCATION_KIND_COUNT];
    __u64 is_cycle_counted;
    __u64 first_blocks[MAX_NOTED_NURSERIES]; // of each nursery, when it was last emptied
    // The walk along a list of blocks.
    __u64 block;
    __u64 end;
    __u64 sum;
    __u64 steps; // along all the lists of one collection
    __u64 held_address;
    __u64 held[HELD_DESCRIPTORS][8];
} AllocationTally;
