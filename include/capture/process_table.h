// Which program each pid runs, and its mappings, replayed in step with the snapshots.
#pragma once

#include "capture/capture_queue.h"
#include "capture/sideband.h"
#include "capture/target.h"

typedef struct ProcessTable ProcessTable;

// Takes over `sideband`. Unless it tracks everything, it tracks the processes that were added
// and their new children.
ProcessTable *process_table_create(Sideband *sideband, bool tracks_everything);
void process_table_destroy(ProcessTable *table);

void process_table_add(ProcessTable *table, pid_t pid, bool waits_for_exec);
// Adds the target's processes and, unless it leaves them out, the descendants that they have now.
// `follow` is told of each, and must from then on have its new children sampled too. False as soon
// as `follow` is.
bool process_table_add_target(ProcessTable *table, const Target *target,
                              bool (*follow)(void *context, pid_t pid, bool waits_for_exec),
                              void *context);
// Fetches the kernel's latest reports. Those up to a snapshot's time must be in before it is.
void process_table_fetch(ProcessTable *table);
// Whether the last fetch brought nothing, and nothing is left to apply.
bool process_table_is_quiet(const ProcessTable *table);
void process_table_advance(ProcessTable *table, uint64_t time);
// Queues an announcement for each target whose mappings have changed since the last.
void process_table_announce(ProcessTable *table, CaptureQueue *queue);
// Advances to the snapshot's time, and takes it over.
Capture *process_table_capture(ProcessTable *table, Snapshot *snapshot);
