// The figures of +RTS -s, which the runtime keeps even when nobody asks for them.
#pragma once

#include "rts/runtime.h"

// The address of the runtime's statistics, or 0. There are none before the first collection.
uint64_t statistics_find(const Runtime *runtime, const Memory *memory);
// All but the time, the process and its CPU time. `statistics` may be 0.
bool statistics_read(const Runtime *runtime, const Memory *memory, uint64_t statistics,
                     RuntimeFigures *out);
