// What grows in the heap, as part of a report. A history with no census prints nothing.
#pragma once

#include "analysis/heap/heap_history.h"

#include <jansson.h>

void heap_growth_print(const HeapHistory *history);
// An array, with an object for each process.
json_t *heap_growth_json(const HeapHistory *history);
