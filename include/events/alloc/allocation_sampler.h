// Samples what programs allocate. A thread has only four watchpoints, so a run has one of these for
// all the events whose trigger is a watchpoint. It is an Event that records nothing itself, and
// each of its callbacks comes before theirs.
#pragma once

#include "events/alloc/epoch.h"
#include "events/event.h"

extern const EventType allocation_sampler_type;

// A process's charges come in order of time, about half a second late.
typedef void ChargeListener(void *context, const TrackedProcess *tracked, const Charge *charge);

void allocation_sampler_listen(Event *sampler, ChargeListener *listen, void *context);
// The hits before this time have had their charges.
uint64_t allocation_sampler_settled_until(const Event *sampler, const TrackedProcess *tracked);
