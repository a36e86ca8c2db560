// The section of a report on locks and transactions.
#pragma once

#include "analysis/query/source.h"

#include <jansson.h>

// At most `limit` of each. Prints nothing if there are none.
void locks_print(const Source *source, size_t limit);
// An object with `contended`, `transactions` and `threads`; null without a wall profile.
json_t *locks_json(const Source *source);
