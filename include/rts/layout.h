// Offsets into the GHC runtime's structures on 64-bit Linux, from GHC 8.10 to 9.14. A few fields
// have moved between versions, and each of their places is named here. User space picks among
// those with the RtsLayout of version.h. The BPF program, which includes this file too, may meet
// programs of any version, and so tries each place and keeps the one that is consistent.
#pragma once

#include "rts/closure_layout.h"

enum {
    // Capability. BaseReg points at its register table.
    CAPABILITY_REGISTERS = 24,
    CAPABILITY_HEAP_LIMIT = CAPABILITY_REGISTERS + 856, // 0 tells the running thread to stop
    CAPABILITY_CURRENT_TSO = CAPABILITY_REGISTERS + 872,
    CAPABILITY_NURSERY = CAPABILITY_REGISTERS + 880,
    CAPABILITY_CURRENT_NURSERY = CAPABILITY_REGISTERS + 888,
    CAPABILITY_CURRENT_ALLOC = CAPABILITY_REGISTERS + 896, // the block for small arrays
    CAPABILITY_NUMBER = 944,
    CAPABILITY_RUNNING_TASK = 952,
    CAPABILITY_IS_IN_HASKELL = 960, // a byte; set in unsafe calls too
    CAPABILITY_RUN_QUEUE = 976,     // its first thread
    CAPABILITY_RUN_QUEUE_LENGTH = 992,
    CAPABILITY_SUSPENDED_CALLS = 1000, // the first InCall whose thread is in a safe call
    CAPABILITY_ALIGNMENT = 64,
    CAPABILITY_ALLOCATED_EARLIEST = 1184, // total_allocated, in words, is at one of three places
    CAPABILITY_ALLOCATED_LATEST = 1200,

    // Task: an OS thread that has entered the runtime. Its capability precedes its InCall.
    TASK_OS_THREAD = 0, // threaded only
    TASK_INCALL_NON_THREADED = 8,
    TASK_INCALL_BEFORE_9_2 = 120,
    TASK_INCALL = 128,
    // A mutex lies before it, which glibc makes a word longer on some CPUs.
    TASK_INCALL_WITH_LONG_MUTEX = 136,

    // InCall: one entry into Haskell from C. Callbacks nest them.
    INCALL_BOUND_TSO = 0,
    INCALL_SUSPENDED_TSO = 8,
    INCALL_SUSPENDED_CAPABILITY = 16,
    INCALL_TASK = 40,
    INCALL_PREVIOUS = 48,
    INCALL_NEXT_SUSPENDED = 64,

    // PendingSync: a request that all capabilities stop.
    SYNC_TYPE = 0,
    SYNC_TASK = 16,
    SYNC_TYPE_SEQUENTIAL_GC = 1,
    SYNC_TYPE_PARALLEL_GC = 2,

    // generation. Its size varies, and the last fields are counted from its end.
    GENERATION_LARGE_OBJECTS = 32, // the newest first
    GENERATION_NEW_LARGE_WORDS = 56,
    GENERATION_THREADS = 104,
    GENERATION_NEXT = 120,
    GENERATION_COLLECTIONS = 128,
    // A major collection shows in the oldest generation's old blocks. But that generation may be
    // empty in a program's first two collections, since objects age once before they are promoted.
    EARLY_COLLECTIONS = 2,
    GENERATION_MARK_FROM_END = 88, // 32 bits: it is marked where it lies, and not copied
    GENERATION_OLD_BLOCKS_FROM_END = 80,
    GENERATION_SCAVENGED_LARGE_FROM_END = 56,
    GENERATION_OLD_THREADS_FROM_END = 16,

    // nursery: its first block, and how many it has.
    NURSERY_BYTES = 16,

    // bdescr: the descriptor of a block of the heap.
    DESCRIPTOR_BYTES = 64,
    BLOCK_BYTES = 4096,
    BLOCK_START = 0,
    BLOCK_FREE = 8,
    BLOCK_LINK = 16,
    BLOCK_GENERATION = 32,
    BLOCK_GENERATION_NUMBER = 40, // 16 bits
    BLOCK_FLAGS = 46,             // 16 bits
    BLOCK_GROUP_LENGTH = 48,      // 32 bits: how many blocks in a row this one is the first of
};

enum {
    BF_EVACUATED = 1, // what is in it stays there, at least for this collection
    BF_LARGE = 2,
    BF_PINNED = 4,
    BF_MARKED = 8, // what is in it is marked, and perhaps compacted, rather than copied
    BF_COMPACT = 512,
    BF_NONMOVING = 1024,
};

// Whether an address is neither code nor static data: the heap is one range of at most 1 TiB.
static inline int is_near_in_heap(__u64 address, __u64 heap_object) {
    return (address - heap_object + (1ULL << 40)) >> 41 == 0 &&
           (address >> 32 != 0 || heap_object >> 32 == 0);
}

// The heap is made of megablocks of 1 MiB, each of which starts with its blocks' descriptors.
#define IS_IN_DESCRIPTORS(address) (((address)&0xfc000) == 0)
#define BLOCK_DESCRIPTOR(address) (((address) & ~0xfffffULL) + (((address)&0xff000) >> 6))
