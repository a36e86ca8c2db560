// One thing that a probe has seen, such as a throw, kept so that it can become a sample later.
#pragma once

#include "events/event.h"

// Counted. It holds snapshots and no locations, since those may not last.
typedef struct {
    uint64_t time; // by the clock
    uint64_t weight;
    Capture *capture; // gives the thread, and the stack unless `has_no_stack`
    Capture *thrower; // whose stack comes first; or NULL
    bool has_no_stack;
    // If set, the function that the top frame called is added, in case it has made a tail call.
    // This table, of the event's, remembers those functions.
    GHashTable *callees;
    uint64_t last_code; // the address of Haskell code that goes on top of the stack, or 0
    // Frames that stand for no code: constant or interned, or NULL.
    const char *root;      // before the capture's stack
    const char *leaves[2]; // after it
    bool has_activity;
    Activity activity;
} Occurrence;

// Of weight 1, at the capture's time.
Occurrence *occurrence_create(Capture *capture);
Occurrence *occurrence_ref(Occurrence *occurrence);
void occurrence_unref(void *occurrence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Occurrence, occurrence_unref)

// Without its time, weight and process. It is valid as long as `stack`, and until the builder's
// next sample.
Sample occurrence_sample(const Occurrence *occurrence, SampleBuilder *builder, Memory heap,
                         GPtrArray *stack);
void occurrence_send(const Occurrence *occurrence, const EventSetup *setup,
                     const TrackedProcess *tracked);
