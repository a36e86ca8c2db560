// The lower chunks of deep stacks, kept so that the BPF program need not send them again. See
// bpf/shared_chunks.h for why they cannot have changed.
#pragma once

#include "base/bytes.h"
#include "snapshot.h"

// One chunk's frames, and those below it. Immutable and counted.
typedef struct SavedChunk {
    uint64_t serial;         // never reused
    struct SavedChunk *next; // NULL for the last that was copied
    uint64_t length;         // from its first frame to its end
    size_t size;             // how much of that was copied
    size_t size_to_bottom;   // of this and all below
    uint8_t frames[];
} SavedChunk;

void saved_chunk_unref(SavedChunk *chunk);

static inline SavedChunk *snapshot_saved_chunks(const Snapshot *snapshot) {
    return as_key(snapshot->saved_chunks);
}

typedef struct SavedChunks SavedChunks;

// Past `max_bytes`, the keys that were used least lately are dropped, and `forget` takes each out
// of the BPF program's table.
SavedChunks *saved_chunks_create(size_t max_bytes,
                                 void (*forget)(void *context, const ChunkKey *key), void *context);
void saved_chunks_destroy(SavedChunks *saved);
// For every snapshot, in order of time. Keeps the chunks that later ones may share. If it shares
// some itself, gives it a reference to them, or if they are gone marks its stack as cut and returns
// false.
bool saved_chunks_link(SavedChunks *saved, Snapshot *snapshot);
