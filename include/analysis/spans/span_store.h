// Any number of spans, in bounded memory, and the search for those that a sample lies in.
#pragma once

#include "analysis/spans/span.h"

// Past so many names, the rest of each kind share one.
#define MAX_SPAN_NAMES 200000
#define OTHER_SPANS "[other spans]"

typedef struct SpanStore SpanStore;

SpanStore *span_store_create(void);
void span_store_destroy(SpanStore *store);

const SpanName *span_store_name(SpanStore *store, SpanKind kind, Text text);
// The number for a frame such as "[2xx]", and the text of that number without its brackets.
uint8_t span_store_status(SpanStore *store, Text frame);
Text span_store_status_text(const SpanStore *store, uint8_t status);
void span_store_add(SpanStore *store, const Span *span);
// After the last is added, and before any is read.
void span_store_finish(SpanStore *store);

uint64_t span_store_count(const SpanStore *store);
// They are in order of thread, and each thread's by start.
Span span_store_at(const SpanStore *store, uint64_t index);
// Appends to `out`, of Span, those that the thread was in at that time, innermost first. A span
// that does not know its thread or its process is of any.
void span_store_find(const SpanStore *store, const SampledProcess *process, uint64_t thread,
                     uint64_t time, GArray *out);
