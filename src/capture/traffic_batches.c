// The ring has a connection's records in their true order. Their times, which several CPUs take,
// may differ from that by a little. So each batch's time is no earlier than that of the one before.
#include "capture/traffic_batches.h"

#include "base/containers.h"
#include "process/procfs.h"

#define FULL_BATCH_BYTES (64 * KIB)
#define HEAD_BYTES (sizeof(Snapshot) + sizeof(SnapshotRegion))

struct TrafficBatches {
    GPtrArray *out;
    GHashTable *open; // GByteArray, by pid and trigger
    uint64_t latest;
};

TrafficBatches *traffic_batches_create(GPtrArray *out) {
    TrafficBatches *batches = g_new(TrafficBatches, 1);
    *batches = (TrafficBatches){out, g_hash_table_new(NULL, NULL)};
    return batches;
}

void traffic_batches_destroy(TrafficBatches *batches) {
    traffic_batches_flush(batches);
    g_hash_table_unref(batches->open);
    g_free(batches);
}

static void *key_of(uint32_t pid, uint16_t trigger) {
    return as_key((uint64_t)pid << 16 | trigger);
}

static void finish(const TrafficBatches *batches, GByteArray *batch) {
    uint32_t size = batch->len;
    Snapshot *snapshot = (Snapshot *)g_byte_array_free(batch, false);
    snapshot->size = size;
    *(SnapshotRegion *)(snapshot + 1) =
        (SnapshotRegion){.size = size - (uint32_t)HEAD_BYTES, .type = REGION_TRAFFIC};
    g_ptr_array_add(batches->out, snapshot);
}

static void finish_if_open(const TrafficBatches *batches, void *key) {
    void *batch;
    if (g_hash_table_steal_extended(batches->open, key, NULL, &batch))
        finish(batches, batch);
}

void traffic_batches_add(TrafficBatches *batches, const TrafficRecord *record) {
    void *key = key_of(record->pid, record->trigger);
    uint64_t time = record->time + (uint64_t)kernel_clock_offset();
    GByteArray *batch = g_hash_table_lookup(batches->open, key);
    if (!batch) {
        batches->latest = MAX(batches->latest, time);
        batch = g_byte_array_set_size(g_byte_array_new(), HEAD_BYTES);
        *(Snapshot *)batch->data = (Snapshot){.flags = SNAPSHOT_IS_BATCH,
                                              .trigger = record->trigger,
                                              .time = batches->latest,
                                              .pid = record->pid};
        g_hash_table_insert(batches->open, key, batch);
    }
    guint at = batch->len;
    g_byte_array_set_size(batch, at + record->size + -record->size % (guint)sizeof(uint64_t));
    ((TrafficRecord *)memcpy(batch->data + at, record, record->size))->time = time;
    ((Snapshot *)batch->data)->weight += record->is_first || record->type == TRAFFIC_READY;
    if (batch->len > FULL_BATCH_BYTES)
        finish_if_open(batches, key);
}

void traffic_batches_interpose(TrafficBatches *batches, Snapshot *snapshot) {
    finish_if_open(batches, key_of(snapshot->pid, snapshot->trigger));
    snapshot->time = batches->latest = MAX(batches->latest, snapshot->time);
}

void traffic_batches_flush(TrafficBatches *batches) {
    FOR_EACH_VALUE (GByteArray *, batch, batches->open)
        finish(batches, batch);
    g_hash_table_remove_all(batches->open);
}

const TrafficRecord *traffic_next(Cursor *batch, Bytes *bytes) {
    const TrafficRecord *record = (const void *)cursor_bytes(batch, sizeof *record).data;
    if (batch->failed)
        return NULL;
    *bytes = cursor_bytes(batch, record->size - sizeof *record);
    cursor_bytes(batch, -record->size % (guint)sizeof(uint64_t));
    return record;
}
