// The regions that follow a Snapshot. Most are copies of the target's memory. Whatever else a
// feature needs to say is a structure here, with a type of region that is named after it. The
// sampler adds one with CAPTURE_PUT, and user space reads it with SNAPSHOT_GET.
#pragma once

#include "peer.h"

// Copying a structure's padding reads stack that was never written, which Linux 6.1 refuses.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

typedef enum {
    REGION_MEMORY,
    REGION_KernelFrames,
    REGION_ChunkKeys,
    REGION_ChainThunk,
    REGION_HeldUp,
    REGION_WatchHit,
    REGION_MarkerHit,
    REGION_RaiseHit,
    REGION_ThrowToHit,
    REGION_CollectionHit,
    REGION_Applied,
    REGION_ClosureCopy,
    REGION_Collecting,
    REGION_FollowedObject,
    REGION_Survivors,
    REGION_WaitHit,
    REGION_TRAFFIC, // TrafficRecords, each filled up to whole words
    REGION_OpeningHit,
} RegionType;

// Its bytes follow, and are whole words.
typedef struct {
    __u64 address; // of memory
    __u32 size;
    __u32 type;
} SnapshotRegion;

enum {
    MAX_KERNEL_FRAMES = 127,
    MAX_NEW_CHUNK_KEYS = 7, // in one snapshot
    MAX_SAVED_CHUNK_KEYS = 2048,
    MAX_MARKER_BYTES = 1024,
    MAX_APPLIED_STEPS = 4,
    POINTEE_WORDS = 6, // enough for the size of any closure, and for the flags of a block
};

// Innermost first. The region has only as many as there are.
typedef __u64 KernelFrames[MAX_KERNEL_FRAMES];

// Tells one stack chunk from all others, past and future. See shared_chunks.h.
typedef struct {
    __u64 program; // with `pid`, which one
    __u64 chunk;
    __u64 generation;
    __u32 pid;
    __u32 collections;
} ChunkKey;

typedef struct {
    __u32 count;
    __u16 is_shared;  // all below the last key was sent earlier, and is left out
    __u16 is_checked; // it was copied all the same, so that user space can compare
    ChunkKey keys[MAX_NEW_CHUNK_KEYS + 1]; // from the top down
} ChunkKeys;

// The first word of the objects that a deep stack's update frames hold. See capture_chain.h.
typedef struct {
    __u64 code;
} ChainThunk;

// The code of the functions and thunks that R1 leads to, with zeroes for the other steps. See
// capture_closures.h.
typedef struct {
    __u64 codes[MAX_APPLIED_STEPS];
} Applied;

// The region has one after another. A word that is no pointer into the heap, or is not worth
// following, is zero; but the first is the closure's code.
typedef struct {
    __u64 address;
    __u64 word_count;
    __u64 words[];
} ClosureCopy;

// The threads that a collection keeps from running. See capture_held_up.h.
typedef struct {
    __u64 threads;
} HeldUp;

// What a collection does, if the thread turns out to be in one. See capture_collector.h.
typedef struct {
    __u64 heap; // some address in it
    __u16 is_major;
    __u16 is_early; // so it may be a major one all the same: see EARLY_COLLECTIONS
    __u32 marks_in_place;
} Collecting;

typedef struct {
    __u64 address;
} WatchHit;

// The snapshot is of the allocation of an object that is followed from now on.
typedef struct {
    __u64 number; // from 1, in each table
} FollowedObject;

// A collection has copied what is alive. See object_table.h.
typedef struct {
    __u64 next_number; // all objects before this one have been through it
    __u8 is_major;
    __u8 is_early;      // as in Collecting
    __u8 has_all_tags;  // and not only those of the objects that were young
    __u8 most_halvings; // see ObjectTable
    __u32 end;          // a FollowingEnd
    __u64 tags[];
} Survivors;

typedef struct {
    __u32 thread;                // its id, or 0
    __u32 is_message;            // from traceEvent, and not traceMarker
    char text[MAX_MARKER_BYTES]; // the region ends after its terminator
} MarkerHit;

// The snapshot has the thread that gets the exception, and the closures nearest to that.
typedef struct {
    __u64 exception;
    __u16 is_asynchronous;
    __u16 is_masked;
    __u32 is_bound; // `main` is bound to an OS thread, and the threads of forkIO are not
} RaiseHit;

typedef struct {
    __u64 target; // the thread's id
} ThrowToHit;

// A collection has ended. Its times count back from the snapshot's, since user space may have
// another clock than the kernel.
typedef struct {
    __u64 since_request; // 0 if that was not seen
    __u64 since_start;
    __u64 generation;
} CollectionHit;

// A thread begins to wait, or has waited in a foreign call. Its times count back likewise.
typedef struct WaitHit {
    __u64 since_start;
    __u64 since_end; // if it is over. From then on the thread was waiting for a CPU
    __u32 descriptor;
    __u32 thread;
    __u16 stride;    // it stands for this many
    __u16 is_unsure; // only its end will tell whether the thread has waited
    __u8 is_over;
    __u8 is_interrupted; // by a signal, after which the call is mostly made again
    __u8 is_writing;
    __u8 is_held_by_nagle; // the socket has bytes that Nagle's algorithm keeps back
    Peer peer;
} WaitHit;

// A thread has opened these descriptors. If it was only one, the two are equal.
typedef struct {
    __u32 descriptors[2];
    __u64 is_followed; // if not, the snapshot only says that their earlier opener has closed them
} OpeningHit;

#pragma GCC diagnostic pop
