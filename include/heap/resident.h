// Where a process's memory is, besides in what is alive.
#pragma once

#include "heap/mark/live.h"

// In bytes. With the live bytes, these add up to `resident`, unless some of those are swapped out
// or were never written to.
typedef struct {
    bool is_measured; // if not, as in a core, only the next three are known
    uint64_t nursery;
    uint64_t garbage;
    uint64_t pinned_waste;
    uint64_t free; // blocks that the runtime keeps for later, and its bookkeeping
    // With MADV_FREE: the kernel leaves those pages resident until it needs them. Only root can
    // tell them from `free`.
    uint64_t given_back;
    uint64_t foreign; // anonymous memory outside the heap
    uint64_t files;
    uint64_t resident;
} MemoryParts;

// To be called soon after the pause, while the process's pages are still as the copy describes
// them. What is alive is counted as nursery or garbage, until memory_parts_take_out_live.
MemoryParts memory_parts_measure(const HeapCopy *copy);
void memory_parts_take_out_live(MemoryParts *parts, const LiveTotals *live);
