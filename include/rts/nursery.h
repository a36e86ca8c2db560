// Which blocks of the nursery a program will allocate into next.
#pragma once

#include "rts/runtime.h"

// Appends the addresses of the blocks that each capability will fill with its next `wanted[i]`
// bytes, going round after a collection. No block comes twice.
void nursery_upcoming_blocks(const Runtime *runtime, const Memory *memory, const uint64_t *wanted,
                             GArray *blocks);
