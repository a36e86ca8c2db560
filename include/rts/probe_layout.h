// The offsets that probes need beyond those of layout.h. They are the same from GHC 8.10 to 9.14.
// The BPF program includes this file too.
#pragma once

#include "rts/layout.h"

enum {
    // StgTSO. `flags` is 32 bits wide, and follows `what_next` in the same word.
    TSO_FLAGS_BIT_IN_WORD = 32,
    TSO_FLAG_MASKED = 4, // TSO_BLOCKEX: asynchronous exceptions are masked
    TSO_BOUND = 64,      // its InCall, or null; like TSO_ID, it lies a word later from 9.10

    // Capability.
    CAPABILITY_HEAP_LIMIT = CAPABILITY_REGISTERS + 856, // 0 tells the running thread to stop
    CAPABILITY_IS_IN_HASKELL = 960,                     // a byte; set in unsafe calls too

    // PendingSync (rts/Capability.h): a request that all capabilities stop.
    SYNC_TYPE = 0,
    SYNC_TASK = 16,
    SYNC_TYPE_SEQUENTIAL_GC = 1,
    SYNC_TYPE_PARALLEL_GC = 2,

    // A heap object's info table, counted down from its code.
    INFO_POINTER_COUNT_BELOW_CODE = 16,

    TYPE_INDIRECTION = 27,
    POINTER_TAG_BITS = 7,
};
