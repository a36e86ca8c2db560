// A recording and a selection from it: what every report and export is made from.
#pragma once

#include "eventlog/recording.h"
#include "profile/call_tree.h"
#include "profile/census_choice.h"
#include "profile/event_traits.h"
#include "profile/selection.h"

// Stands in tables for the samples that the sampler had no room for.
#define LOST_FRAME "[lost]"

typedef struct {
    Recording *recording;
    Selector *selector;
    Grouping grouping;
    uint32_t event; // the one whose samples are replayed

    // For a snapshot event: the census nearest to this time is the one replayed, or else the last.
    bool has_census_time;
    uint64_t census_time;
    // Or NULL. An array sorted by a leading start: each stretch gets a census of its own.
    const GArray *stretches;
    // What --span and --slower-than gave, or NULL and 0. The selector applies them.
    const char *span;
    uint64_t slower_than;
    GPtrArray *programs; // the names that are selected since a build tool ran them; or NULL
} Source;

void source_clear(Source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

static inline const EventInfo *source_event(const Source *source) {
    return &source->recording->info.events[source->event];
}

static inline const EventTraits *source_traits(const Source *source) {
    return event_traits(source_event(source));
}

static inline uint64_t source_wanted_census(const Source *source) {
    return source->has_census_time ? source->census_time : LATEST_CENSUS;
}

// Chooses by the whole name, or by a name without its argument if only one event has it. NULL
// chooses the first.
bool source_choose_event(Source *source, const char *name, GError **error);
// The same selection of another event. The result borrows from `source`, and must not be cleared.
Source source_with_event(const Source *source, uint32_t event);
// The same by name. False if the recording has no such event.
bool source_find_event(const Source *source, const char *name, Source *view);

// Of a snapshot event, it gives one census for each process that had not ended by then.
void source_replay(const Source *source, StackConsumer consumer);
// The largest of the selected censuses, by the selected samples in it. Zeroes if there is none.
typedef struct {
    uint64_t time;
    uint64_t weight;
} CensusSize;
CensusSize source_largest_census(const Source *source);
// As source_replay, with every selected census.
void source_replay_all(const Source *source, StackConsumer consumer);
// As source_replay, with the stacks that tables show (see profile/charge.h) unless --raw was given.
void source_replay_charged(const Source *source, StackConsumer consumer);
// Finished, with children in order of name.
CallTree *source_tree(const Source *source, MergeRule rule);
// The same in bounded memory: see call_tree_create_bounded.
CallTree *source_tree_bounded(const Source *source, MergeRule rule);
uint64_t source_duration(const Source *source);
// From the first selected moment to the last.
Interval source_extent(const Source *source);
// That first moment in nanoseconds since 1970, or 0 if the recording does not say when it was made.
uint64_t source_date(const Source *source);
// Of the samples that source_replay gives.
SampleCounts source_counts(const Source *source);

// Of MetricSet: those of that topic in the selected time and processes, borrowed from the
// recording.
GArray *source_metrics(const Source *source, const char *topic);
// The last metrics of that topic up to the end of the selection. NULL if there are none, or if
// several selected processes have some.
const MetricSet *source_latest_metrics(const Source *source, const char *topic);

// What one sample weighs, where chance decides how many are taken. It is 0 for an event that is
// counted exactly.
uint64_t source_grain(const Source *source);

// How many samples were lost in the selected time.
uint64_t source_lost(const Source *source);
// What those would have weighed. It is 0 where that is not known, or not whether they are selected.
uint64_t source_lost_weight(const Source *source);
// What the samples fall short of their event's own total by, whatever is selected: see checks.h.
uint64_t source_shortfall(const Source *source);
// That if all are selected, and else 0.
uint64_t source_missing_weight(const Source *source);
// A sentence on that, whatever is selected; or NULL.
char *source_check_note(const Source *source);
// Adds both weights to the tree, under LOST_FRAME and FRAME_NOT_SAMPLED, and returns their sum.
uint64_t source_add_lost(const Source *source, CallTree *tree);
