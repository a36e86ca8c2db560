// Pairs each Haskell thread's START and STOP markers, and those that GHC has for its own passes.
#pragma once

#include "analysis/spans/span_store.h"
#include "eventlog/recording.h"

// Returns whether markers were not watched all the time. Then only those spans are added that were
// watched from START to STOP.
bool spans_pair(const Recording *recording, SpanStore *out);
