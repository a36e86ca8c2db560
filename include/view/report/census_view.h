// A recorded census of the heap, as `ghc-spy heap` shows a live one.
#pragma once

#include "analysis/query/source.h"

// `limit` is 0 for the usual number of lines.
void census_print(const Source *source, uint64_t limit);
