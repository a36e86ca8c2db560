// Reading a snapshot's regions, with every size checked.
#pragma once

#include "base/bytes.h"
#include "rts/closure_reader.h"

#include "snapshot.h"

typedef struct {
    uint64_t address;
    Bytes bytes;
} Region;

// The first of that type. Its data is NULL if there is none.
Region snapshot_region(const Snapshot *snapshot, RegionType wanted);
// Copies as much of it as there is, and returns `out`.
void *snapshot_read_region(const Snapshot *snapshot, RegionType type, void *out, size_t size);
// One of the structures of snapshot_regions.h, with zeros for whatever the snapshot lacks.
#define SNAPSHOT_GET(snapshot, Type)                                                               \
    (*(Type *)snapshot_read_region(snapshot, REGION_##Type, &(Type){0}, sizeof(Type)))

typedef struct {
    const Snapshot *snapshot;
    size_t thread_count;
    GArray *regions; // those of memory, by address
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
