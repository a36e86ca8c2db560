// Spans: the time between a Haskell thread's `START label` and its `STOP label`, which is the
// convention of ghc-events-analyze. All times are in nanoseconds.
#pragma once

#include "analysis/query/lengths.h"
#include "analysis/query/source.h"
#include "analysis/spans/span_pairing.h"

// One part of a label's time: "running", "runnable", "collecting", "waiting: MVar" and the like.
typedef struct {
    Text name;
    uint64_t time;
} SpanPart;

typedef struct {
    Text label;
    Lengths lengths;
    uint64_t unfinished; // STARTs with no STOP, which `lengths` leaves out
    GArray *parts;       // of SpanPart, longest first, adding up to the total; see spans_split
} SpanLabel;

typedef struct {
    GArray *spans;     // of Span, by start
    GPtrArray *labels; // of SpanLabel, greatest total first
    bool has_gaps;     // markers were not watched all the time, so some spans are missing
    GHashTable *by_thread;
} Spans;

// The spans that start in the selected time, in the selected processes. `selector` may be NULL.
// With a `label`, only the spans of that name; and only those that took at least `shortest`.
Spans *spans_find(const Recording *recording, const Selector *selector, const char *label,
                  uint64_t shortest);
// Those of its selection, and of its --span and --slower-than.
Spans *spans_of(const Source *source);
void spans_destroy(Spans *spans);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spans, spans_destroy)

// Replaces `out` with the const Span that the sample's thread was in.
void spans_at(const Spans *spans, const Sample *sample, GPtrArray *out);

// Fills in each label's parts. They stay empty unless the recording has wall samples or pauses.
void spans_split(Spans *spans, Recording *recording);

// Tells which samples were taken in a thread while it was in one of some spans.
typedef struct SpanFilter SpanFilter;

// For --span and --slower-than, either of which may be NULL or 0. Fails if no span is left.
SpanFilter *span_filter_create(const Recording *recording, const char *label, uint64_t shortest,
                               GError **error);
void span_filter_destroy(SpanFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpanFilter, span_filter_destroy)

// Takes a SpanFilter, and can serve as a callback.
bool span_filter_holds(const void *filter, const Sample *sample);
