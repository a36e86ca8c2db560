// An event is something that a profile can measure, such as CPU time or allocation. Its module
// turns snapshots, or what it reads from the target by itself, into weighted samples.
#pragma once

#include "capture/sampler.h"
#include "events/emitter.h"
#include "events/registry.h"

// The settings that only some events use. Zero stands for the default.
typedef struct {
    uint64_t heap_interval;
    double probe_budget; // in percent of the target's CPU time
} EventOptions;

// What an event is made from. All of it outlives the event.
struct EventSetup {
    const EventRequest *request;
    const EventOptions *options;
    const SamplerOptions *sampling;
    char *const *command; // that will be launched, or NULL
    uint32_t index;       // among the recording's events
    uint32_t trigger;     // among the sampler's triggers, unless the event has none
    Emitter *emitter;
    Sampler *sampler;
    Event *allocation_sampler; // for an event whose trigger is a watchpoint
};

// Each event starts its own structure with this one. Any callback but `destroy` may be NULL. They
// are all called on the main thread.
struct Event {
    // A snapshot that the event's trigger took. Other events may be given it too.
    void (*take)(Event *event, TrackedProcess *tracked, Capture *capture);
    // The process has been found to be a Haskell program, or sampling has been enabled again.
    void (*attach)(Event *event, TrackedProcess *tracked);
    // For each Haskell process, every `poll_interval` while sampling is enabled.
    void (*poll)(Event *event, TrackedProcess *tracked);
    // The process has ended, or sampling is being disabled: send what is still held of it.
    void (*forget)(Event *event, TrackedProcess *tracked);
    // A few times a second, whatever processes there are.
    void (*update)(Event *event);
    void (*destroy)(Event *event);
    uint64_t poll_interval;
    // Sampling is turned on, or off; in that case the calls of `forget` follow.
    void (*set_enabled)(Event *event, bool enabled);
    uint64_t sample_interval; // aimed for, if the event has no trigger to set it
    // A file or an upload is about to be closed: send what is held of the process up to now.
    void (*flush)(Event *event, TrackedProcess *tracked);
    // Set by the event if it cannot go on. The run then ends with this error.
    GError *failure;
};
