// What grows in the heap, as part of a report. A selection with no census prints nothing.
#pragma once

#include "analysis/heap/censuses.h"

#include <jansson.h>

void heap_growth_print(const Source *source, bool shows_holders);
// An array, with an object for each process.
json_t *heap_growth_json(const Source *source);
