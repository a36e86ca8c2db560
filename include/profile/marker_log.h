// Any number of markers, in bounded memory. They are added in any order, and then read by time.
#pragma once

#include "profile/sample.h"

typedef struct MarkerLog MarkerLog;

MarkerLog *marker_log_create(void);
void marker_log_destroy(MarkerLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MarkerLog, marker_log_destroy)

// Not after the first read. The marker's process must outlive the log.
void marker_log_add(MarkerLog *log, const Marker *marker);
// 0 for NULL.
uint64_t marker_log_count(const MarkerLog *log);
// NULL past the last. It is valid until the next is read.
const Marker *marker_log_at(MarkerLog *log, uint64_t index);
// The one after that which was read last.
const Marker *marker_log_next(MarkerLog *log);

#define FOR_EACH_MARKER(name, log)                                                                 \
    for (const Marker *name = marker_log_at(log, 0); name; (name) = marker_log_next(log))
