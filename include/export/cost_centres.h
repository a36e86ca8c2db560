// Samples as the time profile of +RTS -p -l, which hs-speedscope reads.
#pragma once

#include "analysis/query/source.h"
#include "eventlog/event_writer.h"

// Appends to `events`, whose log has begun, and moves most of that on to `out`.
void cost_centres_write(const Source *source, EventWriter *events, FILE *out);
