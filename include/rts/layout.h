// Offsets into the GHC runtime's structures on 64-bit Linux, from GHC 8.10 to 9.14. A few fields
// have moved between versions, and each of their places is named here. User space picks among
// those with the RtsLayout of version.h. The BPF program, which includes this file too, may meet
// programs of any version, and so tries each place and keeps the one that is consistent.
#pragma once

enum {
    WORD = 8,

    // Profiled builds put this many more bytes in every heap object's header.
    PROFILING_HEADER_BYTES = 16,

    // Capability. BaseReg points at its register table.
    CAPABILITY_REGISTERS = 24,
    CAPABILITY_CURRENT_TSO = CAPABILITY_REGISTERS + 872,
    CAPABILITY_NURSERY = CAPABILITY_REGISTERS + 880,
    CAPABILITY_CURRENT_NURSERY = CAPABILITY_REGISTERS + 888,
    CAPABILITY_CURRENT_ALLOC = CAPABILITY_REGISTERS + 896, // the block for small arrays
    CAPABILITY_NUMBER = 944,
    CAPABILITY_RUNNING_TASK = 952,
    CAPABILITY_RUN_QUEUE = 976, // its first thread
    CAPABILITY_RUN_QUEUE_LENGTH = 992,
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

    // StgTSO: a Haskell thread. From 9.10, `block_info` and all after it lie one word later.
    TSO_GLOBAL_LINK = 16,
    TSO_STACK = 24,
    TSO_WHAT_NEXT = 32,
    TSO_WHY_BLOCKED_BEFORE_9_10 = 34,
    TSO_WHY_BLOCKED = 40,
    TSO_BLOCK_INFO = 40,
    TSO_ID = 48,
    TSO_CAPABILITY = 72,
    TSO_LABEL = 88, // from 9.6
    TSO_SHIFT_FROM_9_10 = 8,

    // StgStack: one chunk of a thread's stack. Frames run from `sp` to its end.
    CHUNK_SIZE_IN_WORDS = 8,
    CHUNK_SP = 16,
    CHUNK_FRAMES = 24,
    CHUNK_SP_LIMIT = 192,

    // StgArrBytes, which holds a thread's label.
    BYTE_ARRAY_LENGTH = 8,
    BYTE_ARRAY_PAYLOAD = 16,
    MAX_LABEL_BYTES = 256,

    // generation. Its size varies, and `old_threads` is counted from its end.
    GENERATION_NEW_LARGE_WORDS = 56,
    GENERATION_THREADS = 104,
    GENERATION_NEXT = 120,
    GENERATION_COLLECTIONS = 128,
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
    BLOCK_GROUP_LENGTH = 48, // 32 bits: how many blocks in a row this one is the first of

    // StgBCO: a function of the bytecode interpreter.
    BCO_FRAME_WORDS = 40,

    // StgInfoTable, which lies just below the code that frames and closures point to.
    INFO_TYPE_BELOW_CODE = 8,
    // A closure's code is aligned to a word. That of a return point may be only to this.
    SMALLEST_CODE_ALIGNMENT = 4,
};

// The heap is made of megablocks of 1 MiB, each of which starts with its blocks' descriptors.
#define BLOCK_DESCRIPTOR(address) (((address) & ~0xfffffULL) + (((address)&0xff000) >> 6))

typedef enum {
    TYPE_CONSTRUCTOR = 1,
    TYPE_FUNCTION = 8,
    TYPE_THUNK = 15,
    TYPE_STATIC_THUNK = 21,
    TYPE_SELECTOR_THUNK = 22,
    TYPE_BCO = 23,
    TYPE_RET_BCO = 29,
    TYPE_RET_SMALL = 30,
    TYPE_RET_BIG = 31,
    TYPE_RET_FUN = 32,
    TYPE_UPDATE_FRAME = 33,
    TYPE_CATCH_FRAME = 34,
    TYPE_UNDERFLOW_FRAME = 35,
    TYPE_STOP_FRAME = 36,
    TYPE_BLOCKING_QUEUE = 37,
    TYPE_BLACKHOLE = 38,
    TYPE_BYTE_ARRAY = 42,
    TYPE_TSO = 52,
    TYPE_STACK = 53,
    TYPE_ATOMICALLY_FRAME = 55,
    TYPE_CATCH_RETRY_FRAME = 56,
    TYPE_CATCH_STM_FRAME = 57,
    TYPE_ANNOTATION_FRAME = 65,
} ClosureType;
