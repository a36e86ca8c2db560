// What a sampler hands to the unwinder: everything about one thread that can change afterwards.
// Shared by the BPF program and user space.
#pragma once

#include "arch/registers.h"
#include "snapshot_regions.h"

enum {
    MAX_TRIGGERS = 16,
    MAX_NESTED_THREADS = 16,
    MAX_C_STACK_BYTES = 256 * 1024,
    EXIT_COPY_BYTES = 128 * 1024,
    NO_CAPABILITY_NUMBER = 0xffff,
};

typedef enum {
    SNAPSHOT_SAMPLE,
    SNAPSHOT_ANNOUNCEMENT, // a target is new, or has new mappings
    SNAPSHOT_FORK,         // has memory as a child got it, if nothing else tells of that
    SNAPSHOT_EXIT,         // has memory as it was at the exit or exec, and CPU time as the weight
    SNAPSHOT_TRAFFIC,      // no snapshot but a TrafficRecord; user space makes batches of those
    SNAPSHOT_ENDING,       // its last thread has exited. The weight is the status, as wait gives it
} SnapshotKind;

enum {
    SNAPSHOT_HAS_REGISTERS = 1,
    SNAPSHOT_IN_HASKELL = 2, // in Haskell code that is no callback, so there is no C stack
    SNAPSHOT_C_STACK_CUT = 4,
    SNAPSHOT_BORROWS_MEMORY = 8,  // the child of a vfork, which runs in its parent's memory
    SNAPSHOT_KILLED = 16,         // the exit is by a signal
    SNAPSHOT_EXECS = 32,          // it is the start of an exec
    SNAPSHOT_IS_BATCH = 64,       // of traffic. Its weight is how many samples it may make
    SNAPSHOT_OUT_OF_MEMORY = 128, // the kernel chose the process as one to kill for that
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

// Followed by its regions.
typedef struct {
    __u32 size;
    __u8 kind;
    __u8 flags;
    __u16 trigger; // its index in the sampler's options
    __u64 time;
    __u64 weight;
    __u64 start_time; // with exec_count, tells apart the programs that one pid has run
    __u64 exec_count;
    __u32 pid;
    __u32 tid;
    __u32 cpu;
    __u16 architecture; // an Architecture
    __u16 capability_number;
    __u64 registers[REGISTER_COUNT];
    // User space sets these two for a stack that shares chunks; see capture/saved_chunks.h.
    __u64 shared_below; // the address of the last chunk that was copied
    __u64 saved_chunks; // a pointer to the saved ones below it
    __u64 capability;
    __u32 header_extra; // 0, or PROFILING_HEADER_BYTES
    __u32 thread_count;
    SnapshotThread threads[MAX_NESTED_THREADS]; // innermost first
} Snapshot;

// What the BPF program does with a process in its table.
enum {
    FOLLOW_NOW = 1,
    FOLLOW_AFTER_EXEC = 2,
};
