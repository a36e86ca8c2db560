// Hands a collector's samples to every destination, interval by interval.
#pragma once

#include "agent/uploader.h"
#include "collector/collector.h"
#include "eventlog/stack_messages.h"

typedef struct {
    uint64_t interval;
    const char *pyroscope;
    const char *otlp;
    UploadOptions upload;
    const char *directory;
    uint64_t max_bytes;
    const char *socket;
    WireFormat wire;
} AgentOptions;

typedef struct Agent Agent;

// `options` must outlive it.
Agent *agent_create(const AgentOptions *options, Collector *collector, GError **error);
void agent_destroy(Agent *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Agent, agent_destroy)

Sink agent_sink(Agent *agent);
bool agent_wants_samples(const Agent *agent);

// After the collector has stopped: ends the last interval.
void agent_finish(Agent *agent);
// After that: true while there is more to deliver, and time left for it.
bool agent_is_flushing(Agent *agent);
// Whether some destination got nothing of all that it was meant to.
bool agent_has_failed(Agent *agent);
