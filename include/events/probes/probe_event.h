// What the events that use probes have in common: placing them in each process, keeping the
// budget, and making up for its gaps.
#pragma once

#include "events/probes/estimates.h"
#include "events/probes/program_files.h"

typedef struct ProbeEvent ProbeEvent;

typedef struct {
    // Chooses the points in a program's files, whose names are known by then.
    bool (*find)(ProbeEvent *event, const GPtrArray *files, GArray *points, GError **error);
    // The builder's view has the capture's snapshot.
    void (*take)(ProbeEvent *event, TrackedProcess *tracked, Capture *capture, const ProbeHit *hit);
    bool needs_all_names; // and not only those of the runtime
    bool is_in_haskell;   // its probes are mostly hit with Haskell's registers in place
    // For markers: there are no samples to estimate, and a failure is only a notice that ends so.
    const char *other_way;
} ProbeType;

// Each event starts its own structure with this one.
struct ProbeEvent {
    Event event;
    const EventSetup *setup;
    const ProbeType *type;
    Symbolizer *symbolizer;
    ProbeCosts *costs;       // NULL if there can be no probes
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
void probe_event_forget(Event *event, TrackedProcess *tracked);
void probe_event_destroy(Event *event);

// Notes that the occurrence is one of those that gaps miss. It is for the caller to send.
void probe_event_count(ProbeEvent *event, const TrackedProcess *tracked, Occurrence *occurrence);
// Counts it, and sends it.
void probe_event_send(ProbeEvent *event, const TrackedProcess *tracked, Occurrence *occurrence);
