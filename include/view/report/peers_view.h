// The waits of -e io by peer, for a report.
#pragma once

#include "analysis/query/source.h"

#include <jansson.h>

// A heading and at most `limit` peers on standard output; nothing if there are no waits.
void peers_print(const Source *source, uint64_t limit);
// An array; NULL if the recording has no such event.
json_t *peers_json(const Source *source);
