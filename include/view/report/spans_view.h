// The spans of a source's selection, for a report. The source needs no samples and no selector.
#pragma once

#include "analysis/query/source.h"

#include <jansson.h>

// A table of at most `limit` labels for each kind of span, and then the slowest, on standard
// output.
void spans_print(const Source *source, uint64_t limit);
// Adds the arrays "spans" and "slowest_spans", which may be empty, and "unreadable_connections".
void spans_add_json(const Source *source, json_t *object);
