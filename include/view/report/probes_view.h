// The pauses and the exceptions of a source's selection, for a report, whichever event is chosen.
#pragma once

#include "analysis/query/lengths.h"
#include "analysis/query/source.h"

#include <jansson.h>

// Each prints a heading and at most `limit` rows on standard output, or nothing if the recording
// knows nothing of them. The source of pauses needs no samples and no selector.
void pauses_print(const Source *source, uint64_t limit);
void exceptions_print(const Source *source, uint64_t limit);

// An object and an array. Each is NULL if the recording knows nothing of them.
json_t *pauses_json(const Source *source);
json_t *exceptions_json(const Source *source);

// A row of the table of pauses, or of spans. `note` may be NULL.
void print_lengths(const Lengths *figures, const char *name, const char *note);
