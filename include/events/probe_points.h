// Finds a probe's points in each program once, however many processes run it.
#pragma once

#include "events/event.h"
#include "probes/program_files.h"

// Some kinds of point are budgeted apart, so that a busy one does not starve a rare one.
#define PROBE_GROUPS 2

typedef struct {
    GArray *groups[PROBE_GROUPS]; // of ProbePoint
    bool may_be_everywhere;       // see ProbeOrder
    GError *refusal;              // why there are none, or NULL
} ProgramPoints;

// Chooses the points in a program's files, whose names are known by then.
typedef bool PointFinder(const EventSetup *setup, const GPtrArray *files, GArray *points,
                         GError **error);

typedef struct {
    const EventSetup *setup;
    PointFinder *find;
    bool needs_all_names; // and not only those of the runtime
    GHashTable *programs;
} PointCache;

void point_cache_init(PointCache *cache, const EventSetup *setup, PointFinder *find,
                      bool needs_all_names);
void point_cache_clear(PointCache *cache);
// Valid until the next call. NULL if it may not wait, and names are still being searched for.
const ProgramPoints *point_cache_find(PointCache *cache, const GPtrArray *files, bool may_wait);
