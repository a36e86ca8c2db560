// Closures, the objects of the Haskell heap, as GHC 8.10 to 9.14 lay them out on 64-bit Linux. This
// is the one place that numbers their types and fields. The BPF program includes it too.
#pragma once

#include <linux/types.h>

// rts/include/rts/storage/ClosureTypes.h, in order. Stack frames have types too.
// clang-format off
#define CLOSURE_TYPES(X)                                                                           \
    X(INVALID_OBJECT)                                                                              \
    X(CONSTR) X(CONSTR_1_0) X(CONSTR_0_1) X(CONSTR_2_0) X(CONSTR_1_1) X(CONSTR_0_2) X(CONSTR_NOCAF)\
    X(FUN) X(FUN_1_0) X(FUN_0_1) X(FUN_2_0) X(FUN_1_1) X(FUN_0_2) X(FUN_STATIC)                    \
    X(THUNK) X(THUNK_1_0) X(THUNK_0_1) X(THUNK_2_0) X(THUNK_1_1) X(THUNK_0_2) X(THUNK_STATIC)      \
    X(THUNK_SELECTOR) X(BCO) X(AP) X(PAP) X(AP_STACK) X(IND) X(IND_STATIC)                         \
    X(RET_BCO) X(RET_SMALL) X(RET_BIG) X(RET_FUN)                                                  \
    X(UPDATE_FRAME) X(CATCH_FRAME) X(UNDERFLOW_FRAME) X(STOP_FRAME)                                \
    X(BLOCKING_QUEUE) X(BLACKHOLE) X(MVAR_CLEAN) X(MVAR_DIRTY) X(TVAR) X(ARR_WORDS)                \
    X(MUT_ARR_PTRS_CLEAN) X(MUT_ARR_PTRS_DIRTY)                                                    \
    X(MUT_ARR_PTRS_FROZEN_DIRTY) X(MUT_ARR_PTRS_FROZEN_CLEAN)                                      \
    X(MUT_VAR_CLEAN) X(MUT_VAR_DIRTY) X(WEAK) X(PRIM) X(MUT_PRIM) X(TSO) X(STACK) X(TREC_CHUNK)    \
    X(ATOMICALLY_FRAME) X(CATCH_RETRY_FRAME) X(CATCH_STM_FRAME) X(WHITEHOLE)                       \
    X(SMALL_MUT_ARR_PTRS_CLEAN) X(SMALL_MUT_ARR_PTRS_DIRTY)                                        \
    X(SMALL_MUT_ARR_PTRS_FROZEN_DIRTY) X(SMALL_MUT_ARR_PTRS_FROZEN_CLEAN)                          \
    X(COMPACT_NFDATA) X(CONTINUATION) X(ANN_FRAME)

#define CLOSURE_TYPE_CONSTANT(name) TYPE_##name,
enum { CLOSURE_TYPES(CLOSURE_TYPE_CONSTANT) CLOSURE_TYPE_COUNT };
// clang-format on

// The first word of a closure or a frame is the address of its code, and this lies just below that
// address (rts/include/rts/storage/InfoTables.h).
typedef struct {
    union {
        __u64 bitmap; // of a frame; or the offset of a large one
        struct {
            __u32 pointers;
            __u32 others;
        };
    };
    __u32 type;
    __s32 srt; // its offset; or a constructor's tag
} InfoTable;

// Fields are in bytes from the closure's start (rts/include/rts/storage/Closures.h and TSO.h).
enum {
    WORD = 8,
    // Profiled builds put this many more bytes in every closure's header, before all its fields.
    PROFILING_HEADER_BYTES = 16,

    INFO_TABLE_BYTES = sizeof(InfoTable),
    INFO_TYPE_BELOW_CODE = sizeof(InfoTable) - __builtin_offsetof(InfoTable, type),
    SMALL_BITMAP_SIZE_BITS = 6,
    // A closure's code is aligned to a word. That of a return point may be only to this.
    SMALLEST_CODE_ALIGNMENT = 4,

    // An indirection's or a black hole's target, and likewise the thunk of an update frame.
    INDIRECTEE = 8,
    CAF_LINK = 16,
    CAF_CODE = 24,           // the header that it had before it was evaluated
    PAP_ARGUMENT_COUNT = 12, // 32 bits
    PAP_FUNCTION = 16,
    BCO_FRAME_WORDS = 40,
    BLOCKING_QUEUE_OWNER = 24,
    MESSAGE_SUBJECT = 24, // the black hole that a thread waits for, or the target of its throwTo

    // These frames have no more header in a profiled build. A RET_FUN frame saves a function and so
    // many words of its arguments.
    UNDERFLOW_NEXT_CHUNK = 8,
    RET_FUN_SIZE = 8,
    RET_FUN_FUNCTION = 16,
    RET_FUN_ARGUMENTS = 24,

    BYTE_ARRAY_LENGTH = 8,
    BYTE_ARRAY_PAYLOAD = 16,

    WEAK_C_FINALIZERS = 8,
    WEAK_KEY = 16,
    WEAK_VALUE = 24,
    WEAK_FINALIZER = 32,
    WEAK_LINK = 40,
    WEAK_WORDS = 6,
    C_FINALIZER_ARGUMENT = 24,

    // StgTRecHeader, a transaction, has its log in a list of StgTRecChunk. Each entry is a TVar,
    // the value that was read from it, and the value to write. See also closure_log_stride.
    TRANSACTION_ENCLOSING = 8,
    TRANSACTION_LOG = 16,
    LOG_PREVIOUS = 8,
    LOG_COUNT = 16,
    LOG_FIRST_ENTRY = 24,
    LOG_ENTRIES = 16,
    LOG_ENTRY_EXPECTED = 8,
    LOG_ENTRY_POINTERS = 3,
    TVAR_VALUE = 8,

    // StgTSO: a Haskell thread. From 9.10, `block_info` and all after it lie one word later.
    TSO_QUEUE_LINK = 8,
    TSO_GLOBAL_LINK = 16,
    TSO_STACK = 24,
    TSO_WHAT_NEXT = 32,
    TSO_WHY_BLOCKED_BEFORE_9_10 = 34,
    TSO_FLAGS = 36, // 32 bits
    TSO_WHY_BLOCKED = 40,
    TSO_BLOCK_INFO = 40,
    TSO_ID = 48,
    TSO_BOUND = 64, // its InCall, or null
    TSO_CAPABILITY = 72,
    TSO_TRANSACTION = 80,
    TSO_LABEL = 88, // from 9.6
    TSO_SHIFT_FROM_9_10 = 8,
    TSO_FLAG_MASKED = 4, // TSO_BLOCKEX: asynchronous exceptions are masked
    MAX_LABEL_BYTES = 256,

    // StgStack: one chunk of a thread's stack.
    CHUNK_SIZE_IN_WORDS = 8, // 32 bits
    CHUNK_SP = 16,
    CHUNK_FRAMES = 24,
    CHUNK_SP_LIMIT = 192,
};

// A thread's `why_blocked` (rts/include/rts/Constants.h).
enum {
    NOT_BLOCKED = 0,
    BLOCKED_ON_MVAR,
    BLOCKED_ON_BLACK_HOLE,
    BLOCKED_ON_READ,
    BLOCKED_ON_WRITE,
    BLOCKED_ON_DELAY,
    BLOCKED_ON_STM,
    BLOCKED_ON_CALL = 10,
    BLOCKED_ON_INTERRUPTIBLE_CALL,
    BLOCKED_ON_THROW_TO,
    BLOCKED_ON_MIGRATION,
    BLOCKED_ON_READ_MVAR,
    BLOCKED_ON_COMPLETION,
};

// A pointer to a closure may carry a tag in its low bits.
static inline __u64 untag(__u64 pointer) {
    return pointer & -(__u64)WORD;
}

static inline int type_is_constructor(__u32 type) {
    return type >= TYPE_CONSTR && type < TYPE_FUN;
}

static inline int type_is_function(__u32 type) {
    return type >= TYPE_FUN && type < TYPE_THUNK;
}

static inline int type_is_thunk(__u32 type) {
    return type >= TYPE_THUNK && type <= TYPE_THUNK_SELECTOR;
}

// A function or a thunk whose code the compiler has made, which a selector's is not.
static inline int type_has_own_code(__u32 type) {
    return type >= TYPE_FUN && type <= TYPE_THUNK_STATIC;
}

// A black hole points to the value of its thunk, or until there is one to the thunk's owner.
static inline int type_is_indirection(__u32 type) {
    return type == TYPE_BLACKHOLE || type == TYPE_IND || type == TYPE_IND_STATIC;
}

static inline int type_owns_black_holes(__u32 type) {
    return type == TYPE_TSO || type == TYPE_BLOCKING_QUEUE || type == TYPE_WHITEHOLE;
}

static inline int type_is_frame(__u32 type) {
    return (type >= TYPE_RET_BCO && type <= TYPE_STOP_FRAME) ||
           (type >= TYPE_ATOMICALLY_FRAME && type <= TYPE_CATCH_STM_FRAME) ||
           type == TYPE_ANN_FRAME;
}

// Where a stack chunk has room for frames. They run from `sp` to its end, as of when its thread
// last stopped.
typedef struct {
    __u64 address;
    __u64 first;
    __u64 sp;
    __u64 end;
} StackChunk;

// From the words at CHUNK_SIZE_IN_WORDS and CHUNK_SP.
static inline StackChunk stack_chunk(__u64 address, __u64 header_extra, __u64 size, __u64 sp) {
    __u64 first = address + header_extra + CHUNK_FRAMES;
    return (StackChunk){address, first, sp, first + WORD * (__u64)(__u32)size};
}

static inline int chunk_is_sound(const StackChunk *chunk) {
    return chunk->first <= chunk->sp && chunk->sp <= chunk->end && chunk->first < chunk->end;
}

// What the register SpLim holds while the chunk is the top one of a running thread.
static inline __u64 chunk_sp_limit(const StackChunk *chunk) {
    return chunk->first - CHUNK_FRAMES + CHUNK_SP_LIMIT;
}
