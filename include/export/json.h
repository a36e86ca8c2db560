// Helpers over Jansson, and the objects that several outputs have in common.
#pragma once

#include "analysis/spans/spans.h"

#include <jansson.h>
#include <stdio.h>

// null for NULL.
json_t *json_text(const char *text);
json_t *json_texts(const GPtrArray *texts);
json_t *json_count(uint64_t count);
// From nanoseconds since 1970, in UTC; null for 0.
json_t *json_date(uint64_t wall_time);
// As json_pack, and then the value goes at the end of an array, or its members into an object.
void json_add(json_t *container, const char *format, ...);
// Its name, kind, quality, module, package, symbol, file and line.
json_t *json_frame(const Frame *frame);
// Each row's value by its name, or with `prefers_text` its text if it has one. `set` may be NULL.
json_t *json_metrics(const MetricSet *set, bool prefers_text);
json_t *json_lengths(const Lengths *lengths);
// Makes those figures null, for a route or a peer of which nothing was timed.
void json_withhold_lengths(json_t *object);
// Of an array of SpanPart.
json_t *json_span_parts(const GArray *parts);
json_t *json_span_label(const Spans *spans, const SpanLabel *label);
// Of an array of Finding. With `keeps_apart`, each has its problem and its remedy in place of a
// text.
json_t *json_findings(const GArray *findings, bool keeps_apart);

// Takes over `value`. Only ASCII is written, so no terminal can be upset by it.
void json_write(json_t *value, FILE *out, bool is_indented);
