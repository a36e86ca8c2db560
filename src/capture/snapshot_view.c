#include "capture/snapshot_view.h"

static Cursor regions_of(const Snapshot *snapshot) {
    Cursor cursor = cursor_over((Bytes){(const uint8_t *)snapshot, snapshot->size});
    cursor_bytes(&cursor, sizeof *snapshot);
    return cursor;
}

static bool next_region(Cursor *cursor, Region *out, RegionType *type) {
    SnapshotRegion header;
    if (cursor->remaining < sizeof header)
        return false;
    memcpy(&header, cursor_bytes(cursor, sizeof header).data, sizeof header);
    *out = (Region){header.address, cursor_bytes(cursor, header.size)};
    *type = header.type;
    return true;
}

Region snapshot_region(const Snapshot *snapshot, RegionType wanted) {
    Cursor cursor = regions_of(snapshot);
    Region region;
    for (RegionType type; next_region(&cursor, &region, &type);) {
        if (type == wanted)
            return region;
    }
    return (Region){0};
}

void *snapshot_read_region(const Snapshot *snapshot, RegionType type, void *out, size_t size) {
    Bytes bytes = snapshot_region(snapshot, type).bytes;
    return bytes.data ? memcpy(out, bytes.data, MIN(size, bytes.size)) : out;
}

void snapshot_view_load(SnapshotView *view, const Snapshot *snapshot) {
    if (!view->regions)
        view->regions = g_array_new(false, false, sizeof(Region));
    g_array_set_size(view->regions, 0);
    view->snapshot = snapshot;
    view->thread_count = MIN(snapshot->thread_count, MAX_NESTED_THREADS);
    Cursor cursor = regions_of(snapshot);
    Region region;
    for (RegionType type; next_region(&cursor, &region, &type);) {
        if (type == REGION_MEMORY && region.bytes.size > 0)
            g_array_append_val(view->regions, region);
    }
    g_array_sort(view->regions, compare_leading_key);
}

void snapshot_view_clear(SnapshotView *view) {
    if (view->regions)
        g_array_unref(view->regions);
    *view = (SnapshotView){0};
}

Bytes snapshot_view_from(const SnapshotView *view, uint64_t address) {
    // A word may have been copied on its own as well as with its neighbours.
    size_t below = count_at_or_below(view->regions, address);
    Bytes longest = {0};
    for (size_t looked = 0; looked < MIN(below, 2); looked++) {
        const Region *region = &g_array_index(view->regions, Region, below - 1 - looked);
        uint64_t offset = address - region->address;
        if (offset < region->bytes.size && region->bytes.size - offset > longest.size)
            longest = (Bytes){region->bytes.data + offset, region->bytes.size - offset};
    }
    return longest;
}

static bool read_view(void *view, uint64_t address, void *out, size_t size) {
    Bytes bytes = snapshot_view_from(view, address);
    if (!bytes.data || bytes.size < size)
        return false;
    memcpy(out, bytes.data, size);
    return true;
}

Memory snapshot_view_memory(const SnapshotView *view) {
    return (Memory){read_view, (void *)view};
}

bool snapshot_view_chunk(const SnapshotView *view, uint64_t address, StackChunk *out) {
    Memory memory = snapshot_view_memory(view);
    *out = stack_chunk_read(&memory, view->snapshot->header_extra, address);
    return out->end != 0;
}
