// Writes heap censuses as the events of +RTS -hT -l or -hi -l, which eventlog2html draws.
#pragma once

#include "eventlog/event_writer.h"

typedef enum { HEAP_BY_CLOSURE_TYPE, HEAP_BY_INFO_TABLE } HeapBreakdown;

typedef struct {
    HeapBreakdown breakdown;
    uint64_t interval;
    uint64_t censuses;
    GHashTable *defined; // the info tables that have been written; NULL before the first census
} HeapProfile;

void heap_profile_clear(HeapProfile *profile);
// Whether these metrics are a census in that breakdown.
bool heap_profile_takes(HeapBreakdown breakdown, const MetricSet *set);
void heap_profile_write(HeapProfile *profile, EventWriter *events, const MetricSet *census);
