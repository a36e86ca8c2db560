// How much of a moment's allocation bypasses the nursery, from two looks at the runtime's books.
#pragma once

#include "rts/runtime.h"

typedef struct {
    uint64_t total;
    uint64_t large;
    uint64_t pinned;
} AllocationMix;

typedef struct {
    uint32_t collections;
    uint64_t total;
    uint64_t large;
    uint64_t pinned_lists[MAX_CAPABILITIES];
} AllocationBooks;

void allocation_books_read(const Runtime *runtime, const Memory *memory, AllocationBooks *out);

// Adds what was allocated since `earlier`. False if a collection has wiped the books meanwhile.
bool allocation_mix_add(AllocationMix *mix, const Runtime *runtime, const Memory *memory,
                        const AllocationBooks *earlier);
