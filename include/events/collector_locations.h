// The frames that say what a sample in the collector works on. See profile/collector_frames.h.
#pragma once

#include "names/symbolizer.h"
#include "unwind/collector.h"

#define MAX_COLLECTOR_LOCATIONS 4

// Those that go below [GC], from the root. `sites` are the walk's. Returns how many there are.
size_t collector_locations(Symbolizer *symbolizer, const CollectorWork *work, Site *const *sites,
                           const Location *out[MAX_COLLECTOR_LOCATIONS]);
