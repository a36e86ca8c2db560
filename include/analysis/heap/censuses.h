// The history of a recording's heap, within a selection.
#pragma once

#include "analysis/heap/heap_history.h"
#include "analysis/query/source.h"

// As heap_history_trends, of every census in the selected time and processes, whichever event is
// chosen and whatever frames are hidden. It is empty if the recording has none.
GPtrArray *heap_trends_of(const Source *source);
