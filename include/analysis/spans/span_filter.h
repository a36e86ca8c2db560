// Tells which samples were taken in a thread while it was in one of some spans.
#pragma once

#include "analysis/spans/spans.h"

typedef struct SpanFilter SpanFilter;

// For --span and --slower-than, either of which may be NULL or 0. Fails if no span is left.
SpanFilter *span_filter_create(Recording *recording, const char *label, uint64_t shortest,
                               GError **error);
void span_filter_destroy(SpanFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpanFilter, span_filter_destroy)

// The `weigh` of a SampleFilter, whose context is a SpanFilter.
uint64_t span_filter_weigh(const void *context, const Sample *sample);
// That for a sample which lies in `spans`, of Span.
uint64_t spans_weigh(const GArray *spans, const Sample *sample);
