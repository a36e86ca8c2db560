// Where a process's memory is, besides in what is alive.
#pragma once

#include "heap/live.h"

// In bytes. With the live bytes, these add up to `resident`, unless some of those are swapped out
// or were never written to.
typedef struct {
    bool is_measured; // if not, as in a core, only the next three are known
    uint64_t nursery;
    uint64_t garbage;
    uint64_t pinned_waste;
    uint64_t free;    // blocks that the runtime keeps for later, and its bookkeeping
    uint64_t foreign; // anonymous memory outside the heap
    uint64_t files;
    uint64_t resident;
} MemoryParts;

MemoryParts memory_parts_measure(const HeapCopy *copy, const LiveTotals *live);
