// What the events that use probes have in common: placing them in each process, and recording when
// they were not there.
#pragma once

#include "events/probe_points.h"
#include "probes/budget.h"

typedef struct ProbeEvent ProbeEvent;

typedef struct {
    PointFinder *find;
    bool needs_all_names;             // and not only those of the runtime
    const char *groups[PROBE_GROUPS]; // what the points of each group see, if there are two
    uint64_t cycle;                   // see ProbePlan; 0 for the usual
    // For markers: a failure is only a notice that ends so.
    const char *other_way;
    // The event can do without them, so nothing is said of a failure or of a late start.
    bool is_optional;
    bool second_never_closes; // see ProbePlan
} ProbeType;

// Each event starts its own structure with this one.
struct ProbeEvent {
    Event event;
    const EventSetup *setup;
    const ProbeType *type;
    Symbolizer *symbolizer;
    Probe *probes[PROBE_GROUPS]; // the first is NULL if there can be none
    PointCache points;
    GHashTable *attachments; // by pid
    GHashTable *callees;     // see Occurrence
    GError *last_refusal;
    bool is_enabled;
    bool has_placed;
    bool has_missed_an_end; // a process exited in a gap
    bool has_told_of_gaps;
    bool has_told_of_delay;
};

// Fills in those of the event's callbacks that are NULL. If it fails, it destroys the event.
Event *probe_event_start(ProbeEvent *self, const EventSetup *setup, const ProbeType *type,
                         GError **error);
// For an event's own callbacks to end with. The last frees the event too.
void probe_event_update(Event *event);
void probe_event_flush(Event *event, TrackedProcess *tracked);
void probe_event_forget(Event *event, TrackedProcess *tracked);
void probe_event_destroy(Event *event);
