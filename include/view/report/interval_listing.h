// A recording, or a directory of them, interval by interval.
#pragma once

#include "analysis/query/source.h"

#include <jansson.h>

// A `limit` of 0 gives every file of a directory.
void interval_listing_print(const Source *source, uint64_t limit);
json_t *interval_listing_json(const Source *source, uint64_t limit);
