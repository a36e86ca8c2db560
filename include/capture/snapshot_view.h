// Reading a snapshot's kernel frames and memory, with every size checked.
#pragma once

#include "base/bytes.h"
#include "rts/closure_reader.h"

#include "snapshot.h"

typedef struct {
    const Snapshot *snapshot;
    Bytes kernel_frames;
    size_t thread_count;
    GArray *regions;
} SnapshotView;

// `snapshot->size` bytes must be readable, and outlive the view. A view can be loaded again.
void snapshot_view_load(SnapshotView *view, const Snapshot *snapshot);
void snapshot_view_clear(SnapshotView *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SnapshotView, snapshot_view_clear)

// From `address` to the end of what was copied with it.
Bytes snapshot_view_from(const SnapshotView *view, uint64_t address);
Memory snapshot_view_memory(const SnapshotView *view);
// False unless the snapshot has a plausible header of a chunk there.
bool snapshot_view_chunk(const SnapshotView *view, uint64_t address, StackChunk *out);
