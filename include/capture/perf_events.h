// Opening the kernel's perf events, and explaining its refusals.
#pragma once

#include "base/base.h"
#include "process/perf_event.h"

// Opens the event for every process on each online CPU. Returns descriptors that the array
// closes, or NULL with errno set.
GArray *perf_events_open_per_cpu(struct perf_event_attr *attributes);
GArray *descriptors_create(void);

// Explains why the event called `name` could not be opened. Always returns false.
bool perf_event_failed(const char *name, int code, GError **error);
// Always returns false.
bool sampling_not_permitted(GError **error);
