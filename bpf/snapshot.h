// What a sampler hands to the unwinder: everything about one thread that can change afterwards.
// Shared by the BPF program and user space.
#pragma once

#include "arch/registers.h"

#include <linux/types.h>

enum {
    MAX_TRIGGERS = 16,
    MAX_KERNEL_FRAMES = 127,
    MAX_NESTED_THREADS = 16,
    MAX_C_STACK_BYTES = 256 * 1024,
    EXIT_COPY_BYTES = 128 * 1024,
    NO_CAPABILITY_NUMBER = 0xffff,
};

enum {
    SNAPSHOT_HAS_REGISTERS = 1,
    SNAPSHOT_IN_HASKELL = 2, // in Haskell code that is no callback, so there is no C stack
    SNAPSHOT_C_STACK_CUT = 4,
    SNAPSHOT_HAS_CHUNK_KEYS = 8, // in the region at CHUNK_KEYS_ADDRESS, from the top down
    SNAPSHOT_SHARES_CHUNKS = 16, // all below the last of those was sent earlier, and is left out
    SNAPSHOT_ANNOUNCEMENT = 32,  // no sample: a target is new, or has new mappings
    SNAPSHOT_EXIT = 64, // no sample: memory as it was at the exit, and CPU time as the weight
    SNAPSHOT_CHECKS_SHARING = 128, // what could have been left out was copied all the same
    SNAPSHOT_BORROWS_MEMORY = 256, // the child of a vfork, which runs in its parent's memory
    SNAPSHOT_FORK = 512,    // no sample: memory as a child got it, if nothing else tells of that
    SNAPSHOT_KILLED = 1024, // the exit is by a signal
};

// A Haskell thread: the one that runs, or one that waits for a foreign call to return.
typedef struct {
    __u64 id;
    __u64 chunk;
    __u64 label;
    __u16 label_size;
    __u8 is_running; // then the Sp saved in its chunk is stale
    __u8 is_cut;
    __u32 unused;
} SnapshotThread;

// Tells one stack chunk from all others, past and future. See shared_chunks.h.
typedef struct {
    __u64 program; // with `pid`, which one
    __u64 chunk;
    __u64 generation;
    __u32 pid;
    __u32 collections;
} ChunkKey;

enum {
    CHUNK_KEYS_ADDRESS = 2048, // nothing is ever mapped there
    MAX_NEW_CHUNK_KEYS = 7,    // in one snapshot
    MAX_SAVED_CHUNK_KEYS = 2048,
};

// Its bytes follow, padded to a whole word.
typedef struct {
    __u64 address;
    __u64 size;
} SnapshotRegion;

// Followed by the kernel's return addresses, innermost first, and then by regions.
typedef struct {
    __u32 size;
    __u16 flags;
    __u16 trigger; // its index in the sampler's options
    __u64 time;
    __u64 weight;
    __u64 start_time; // with exec_count, tells apart the programs that one pid has run
    __u64 exec_count;
    __u32 pid;
    __u32 tid;
    __u32 cpu;
    __u16 architecture; // an Architecture
    __u16 held_up;      // see capture_held_up.h; BPF counts them only if it is asked to
    __u64 registers[REGISTER_COUNT];
    __u64 watched_address; // whose watchpoint was hit, or 0
    __u64 thunk_code; // the first word of the objects that a deep stack's update frames hold, or 0
    // User space sets these two for a stack that shares chunks; see capture/saved_chunks.h.
    __u64 shared_below; // the address of the last chunk that was copied
    __u64 saved_chunks; // a pointer to the saved ones below it
    __u64 capability;
    __u16 capability_number;
    __u16 header_extra; // 0, or PROFILING_HEADER_BYTES
    __u16 kernel_depth;
    __u16 thread_count;
    SnapshotThread threads[MAX_NESTED_THREADS]; // innermost first
} Snapshot;

// What the BPF program does with a process in its table.
enum {
    FOLLOW_NOW = 1,
    FOLLOW_AFTER_EXEC = 2,
};
