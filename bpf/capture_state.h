// The working memory of capture.h. The snapshot's data follows it.
#pragma once

#include "arch/abi.h"
#include "code_hints.h"
#include "rts/layout.h"
#include "runtime_facts.h"
#include "snapshot.h"

enum {
    CAPTURE_PAGE_BYTES = 4096,
    CAPTURE_STRIDE_BYTES = 32 * 1024,
    CAPTURE_MAX_STEPS = 1 << 20,

    USUAL_CHUNK_BYTES = 32 * 1024,
    TASK_SEARCH_WORDS = 256,
    REMEMBERED_POINTEES = 16,
    SPILL_SEARCH_WORDS = 512,
    HELD_WORDS = 32,
    MAX_EXCEPTION_OBJECTS = 16,
    MAX_COPIED_CLOSURES = 96,
    QUEUE_SLOTS = 128, // a power of two, since the verifier follows no other remainder
    SEEN_CLOSURES = 256,
    CONTINUATION_SEARCH_WORDS = 64, // of the stack
    SMALLEST_STACK_BUDGET = 2048,
    // These two bound the time that a forged stack can keep us in an interrupt.
    MAX_FAULTS = 96,
    SMALLEST_CHUNK_BYTES = 512,
    // A thread's first chunk is smaller than this, and is quicker to copy than to look up.
    SMALLEST_SHARED_BYTES = 2048,
};

enum { LOOP_GO_ON, LOOP_STOP };

// No copy of memory starts past the first limit, and so none ends more than a stride past it. The
// other regions take less than a page together, so they always have room.
#define CAPTURE_DATA_LIMIT(max_stack) ((max_stack) + MAX_C_STACK_BYTES + 16ULL * 1024)
#define CAPTURE_REGION_LIMIT(max_stack)                                                            \
    (CAPTURE_DATA_LIMIT(max_stack) + CAPTURE_STRIDE_BYTES + CAPTURE_PAGE_BYTES)
#define CAPTURE_DATA_BYTES(max_stack) (CAPTURE_REGION_LIMIT(max_stack) + CAPTURE_PAGE_BYTES)

// The start of one of the runtime's structures. A read costs the target far more than its bytes
// do, so each structure is read once, whole.
typedef struct {
    __u64 address;
    __u64 words[HELD_WORDS];
} Held;

// What one sample of an OS thread learns for the next. Zeroes if there was none.
typedef struct {
    __u64 task;
    __u64 haskell_c_sp; // in Haskell code that is no callback
} KnownThread;

// See capture_chain.h.
typedef struct {
    __u64 update_frame; // the code of one, once it has been seen
    __u64 other_frame;  // the last code that turned out to be something else
    __u64 thunks[2];    // the code of the last two
    __u64 reads;
} ChainSearch;

// See probe_exception.h. The search is breadth first.
typedef struct {
    __u64 length;
    __u64 objects[MAX_EXCEPTION_OBJECTS];
} ExceptionQueue;

// See capture_closures.h.
typedef struct {
    __u64 sp; // of the innermost Haskell thread, or 0 if that is not known
    __u64 end;
    __u64 running;   // the hint of the code that runs
    __u64 wanted;    // that of the frame or closure whose words are being queued
    __u64 frame_end; // in words from Sp
    __u64 bytes;     // of the copies so far
    __u64 length;
    __u64 serial; // of this search
    Applied applied;
    __u64 queue[QUEUE_SLOTS];
    __u64 seen[SEEN_CLOSURES]; // addresses, each with the serial of the search that has queued it
} ClosureSearch;

// What user space has been sent of the stack below one chunk.
typedef struct {
    __u64 bytes;
    __u64 is_cut;
} SentBelow;

// See shared_chunks.h.
typedef struct {
    __u8 is_allowed;
    SentBelow found; // below the last key, if that is shared
    __u64 end;       // how much of the snapshot was used when its last chunk had been copied
    __u64 used_at[MAX_NEW_CHUNK_KEYS + 1];
    ChunkKeys met;
} Sharing;

typedef struct {
    // Inputs.
    __u64 thread_pointer;
    __u64 main_stack_top;
    KnownThread known; // updated
    __u64 known_owner; // which thread that is, for a sampler that keeps it between samples

    __u64 stack_budget; // for the Haskell stacks of this snapshot
    __s64 credit;       // see stack_budget.h
    __u64 credit_time;

    Held held_capability;
    Held held_task;
    Held held_incall;
    Held held_tso;
    Held held_chunk;
    __u64 known_stg_return; // mixed with the process's start time

    __u64 incall;
    __u64 task_capability;
    StackChunk chunk; // the latest that was loaded
    __u8 registers_are_live;
    __u8 in_haskell;
    __u8 is_cut;
    __u8 was_called_from_c; // the Haskell thread that was copied last
    HeldUp held_up;
    Collecting collecting;
    __u64 generation;
    __u64 pointees[REMEMBERED_POINTEES]; // what capture_collector has read, by a hash
    ChainSearch chain;
    ExceptionQueue exceptions;
    ClosureSearch closures;
    Sharing sharing;

    __u64 copy_from;
    __u64 copy_to;
    __u64 copy_stride;
    __u64 region_header; // the last region, which an adjacent page extends
    __u64 region_end;
    __u64 used;
    __u64 budget_end;
    __u64 faults;
    __u64 chunks;
    __u64 words[TASK_SEARCH_WORDS]; // of the target, while one search goes through them
    __u64 saved_registers[64];      // as the kernel keeps them
    Snapshot snapshot;
} CaptureState;

typedef struct {
    CaptureState *state;
    const RuntimeFacts *facts; // for the loops that need them
} CaptureLoop;
