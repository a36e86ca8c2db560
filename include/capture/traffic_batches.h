// Gathers TrafficRecords into snapshots, one for each process and event, since to pass each on by
// itself would cost more than it did to take.
#pragma once

#include "base/bytes.h"

#include "snapshot.h"
#include "syscall_types.h"

typedef struct TrafficBatches TrafficBatches;

// The finished batches are added to `out`, which must outlive it.
TrafficBatches *traffic_batches_create(GPtrArray *out);
void traffic_batches_destroy(TrafficBatches *batches);
void traffic_batches_add(TrafficBatches *batches, const TrafficRecord *record);
// For a snapshot that later records may refer to. It moves its time, if need be, so that sorting by
// time keeps it between those before it and those after.
void traffic_batches_interpose(TrafficBatches *batches, Snapshot *snapshot);
void traffic_batches_flush(TrafficBatches *batches);

// Takes the next record out of a batch's REGION_TRAFFIC, with the bytes that follow it; or NULL.
const TrafficRecord *traffic_next(Cursor *batch, Bytes *bytes);
