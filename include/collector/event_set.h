// The events of one run: the triggers that they need, and the calls that they are due.
#pragma once

#include "events/event.h"

typedef struct EventSet EventSet;

// Adds to `sampling` the triggers of the EventRequests, and that of markers if they are wanted.
// All arguments must outlive the set.
EventSet *event_set_plan(const GArray *requests, bool wants_markers, uint64_t counter_period,
                         SamplerOptions *sampling, GError **error);
// `common` has all of an event's setup but its request, index and trigger.
bool event_set_start(EventSet *set, EventSetup common, GError **error);
void event_set_destroy(EventSet *set);

void event_set_describe(const EventSet *set, ProfileInfo *info);
uint64_t event_set_lost(const EventSet *set, uint32_t event);
// The error of an event that cannot go on, or NULL.
const GError *event_set_failure(const EventSet *set);
// The shortest of the events' poll intervals, or 0 if none polls.
uint64_t event_set_poll_interval(const EventSet *set);

// Each makes that call of every event that wants it.
void event_set_take(EventSet *set, TrackedProcess *tracked, Capture *capture);
void event_set_attach(EventSet *set, TrackedProcess *tracked);
void event_set_poll(EventSet *set, const GPtrArray *processes);
void event_set_forget(EventSet *set, TrackedProcess *tracked);
void event_set_update(EventSet *set);
void event_set_flush(EventSet *set, TrackedProcess *tracked);
void event_set_enable(EventSet *set, bool enabled);
