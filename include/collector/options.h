// What a collector is asked to do.
#pragma once

#include "events/event.h"

typedef struct {
    SamplerOptions sampler; // without triggers, which the collector adds
    const GArray *events;   // of EventRequest
    EventOptions event_options;
    uint64_t counter_period; // a perf counter's events for each sample, in place of a rate; or 0
    bool markers;
    SymbolSources symbols;
    char *const *command; // of a TARGET_COMMAND
} CollectorOptions;
