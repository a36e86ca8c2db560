// The figures of some of a recording's spans: its requests, and the times between a Haskell
// thread's `START label` and its `STOP label`, which is the convention of ghc-events-analyze.
#pragma once

#include "analysis/query/lengths.h"
#include "analysis/query/source.h"
#include "analysis/spans/span_index.h"

#define PART_UNREAD "unread"
#define PART_RUNNING "running"
#define PART_RUNNABLE "runnable"
#define PART_COLLECTING "collecting"

// One part of some time: "unread", "running", "collecting", "waiting: MVar" and the like.
typedef struct {
    Text name;
    uint64_t time;
    uint64_t waits; // how many of -e io make it up
} SpanPart;

typedef struct {
    Text label;
    SpanKind kind;
    uint32_t rank;
    Lengths lengths;
    uint64_t timed;       // how many were; the figures but the count are estimates unless all
    uint64_t unfinished;  // those that had not ended, which `lengths` leaves out
    uint64_t hung_up;     // requests whose client did
    GHashTable *statuses; // a tally of requests; NULL for other spans
    GArray *parts;        // of SpanPart, longest first, adding up to the total; see spans_split
} SpanLabel;

typedef struct {
    Span span;
    GArray *parts; // as a label's
} SlowSpan;

// Which spans are meant. Any field but the first may be NULL or 0.
typedef struct {
    const Recording *recording;
    const Selector *selector; // of the time in which they start, their processes and threads
    const char *label;
    uint64_t shortest;
} SpanChoice;

typedef struct {
    SpanChoice choice;
    const SpanIndex *index;
    GPtrArray *labels; // of SpanLabel, greatest total first
    GHashTable *by_name;
    GArray
        *slowest; // of SlowSpan, from the slowest: requests and markers' spans, a few of each label
    bool has_gaps; // markers were not watched all the time, so some spans are missing
} Spans;

bool span_is_chosen(const SpanChoice *choice, const Span *span);
// Replaces `out` with the chosen ones, of Span, that the sample's thread was in.
void spans_chosen_at(const SpanIndex *index, const SpanChoice *choice, const Sample *sample,
                     GArray *out);

Spans *spans_find(Recording *recording, const Selector *selector, const char *label,
                  uint64_t shortest);
// Those of its selection, and of its --span and --slower-than.
Spans *spans_of(const Source *source);
void spans_destroy(Spans *spans);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spans, spans_destroy)

static inline void spans_at(const Spans *spans, const Sample *sample, GArray *out) {
    spans_chosen_at(spans->index, &spans->choice, sample, out);
}

// NULL for a span that began before the recording, if no other has its name.
static inline SpanLabel *spans_label_of(const Spans *spans, const Span *span) {
    return g_hash_table_lookup(spans->by_name, span->name);
}

// Fills in the parts. They stay empty if the recording has nothing to tell them by.
void spans_split(Spans *spans, Recording *recording);
// A new reference to the name of the part that a wall sample belongs to.
Text span_part_of(const Sample *sample);
// Of a request: its class of status, "unfinished" or "hung up". Else NULL.
const char *spans_outcome_of(const Spans *spans, const Span *span);
