// An event as one line of text, with the thread labels and cost centres seen before it.
#pragma once

#include "eventlog/event_reader.h"

typedef struct {
    const EventReader *reader;
    GHashTable *labels;       // Text by thread
    GHashTable *cost_centres; // Text by id
    uint64_t marker_thread;   // what the previous event has said of a marker that follows it
} EventDescriber;

void event_describer_init(EventDescriber *describer, const EventReader *reader);
void event_describer_clear(EventDescriber *describer);

// Replaces `out`, which may then hold any bytes but NUL. Takes note of what the event defines.
void event_describe(EventDescriber *describer, const LogEvent *event, GString *out);

// Takes note of a THREAD_LABEL event ahead of its turn.
void event_describer_label(EventDescriber *describer, const LogEvent *event);
