// The type of a thrown exception, also when that has yet to be evaluated.
#pragma once

#include "events/exceptions/closure_graph.h"

// Its name without the module, interned; or NULL if it cannot be told for sure.
const char *exception_type(ClosureGraph *graph, const Memory *heap, uint64_t exception);
