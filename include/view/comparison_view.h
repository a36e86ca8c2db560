// What grew and what shrank, as text or as JSON.
#pragma once

#include "analysis/comparison.h"

// A `limit` of 0 is the usual one.
void comparison_print_text(const Comparison *comparison, TotalsKey key, uint64_t limit);
void comparison_print_json(const Comparison *comparison, TotalsKey key, uint64_t limit);
