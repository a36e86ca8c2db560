// The spans of a source's selection, for a report. The source needs no samples and no selector.
#pragma once

#include "analysis/query/source.h"

#include <jansson.h>

// A heading and at most `limit` labels on standard output; nothing if there are no spans.
void spans_print(const Source *source, uint64_t limit);
// An array, which may be empty.
json_t *spans_json(const Source *source);
