// All the spans and waits of a recording.
#pragma once

#include "analysis/spans/span_store.h"
#include "eventlog/recording.h"

typedef struct {
    SpanStore *spans;
    SpanStore *waits;        // those of -e io, named as their frames are, without the brackets
    uint32_t requests_event; // past the last if there is none
    bool has_gaps;           // markers were not watched all the time, so some spans are missing
} SpanIndex;

// It is made once, and belongs to the recording. The first call replays samples, so it must not
// come from within a replay.
const SpanIndex *span_index_of(Recording *recording);
// Appends to `out`, of Span, those that the sample's thread was in. A request lies in itself alone.
void span_index_find(const SpanIndex *index, const Sample *sample, GArray *out);
