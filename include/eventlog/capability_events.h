// Writes the events from which ThreadScope draws each capability's timeline, for one process.
#pragma once

#include "eventlog/contents.h"
#include "eventlog/event_writer.h"

typedef struct CapabilityEvents CapabilityEvents;

CapabilityEvents *capability_events_create(EventWriter *events);
void capability_events_destroy(CapabilityEvents *self);

// A sample of time. Its thread, or the collector, is taken to have run for the weight before it.
void capability_events_add_sample(CapabilityEvents *self, const Sample *sample);
// Once there is one of these, samples of the collector are no longer drawn.
void capability_events_add_pause(CapabilityEvents *self, const GcPause *pause);
// As event_writer_emit, but the event waits for its turn among those of the capability.
void capability_events_emit(CapabilityEvents *self, uint32_t capability, uint16_t type,
                            uint64_t time);
// Writes out what happened until `time`.
void capability_events_flush(CapabilityEvents *self, uint64_t time);
