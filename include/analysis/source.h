// A recording and a selection from it: what every report and export is made from.
#pragma once

#include "eventlog/recording.h"
#include "profile/call_tree.h"
#include "profile/selection.h"

typedef struct {
    Recording *recording;
    Selector *selector;
    Grouping grouping;
    uint32_t event; // the one whose samples are replayed
} Source;

void source_clear(Source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

static inline const EventInfo *source_event(const Source *source) {
    return &source->recording->info.events[source->event];
}

static inline uint64_t source_lost(const Source *source) {
    return source->recording->lost.by_event[source->event];
}

// Chooses by the whole name, or by a name without its argument if only one event has it. NULL
// chooses the first.
bool source_choose_event(Source *source, const char *name, GError **error);
void source_replay(const Source *source, StackConsumer consumer);
// Finished, with children in order of name.
CallTree *source_tree(const Source *source, MergeRule rule);
uint64_t source_duration(const Source *source);
