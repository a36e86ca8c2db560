// The places at which compiled code builds objects of some kind.
#pragma once

#include "rts/files/code_index.h"

typedef struct {
    uint64_t address;     // of an instruction that runs once for each object
    uint64_t code;        // that the object starts with
    uint64_t bytes_below; // the heap pointer there, where the object lies
    bool
        is_heap_check; // it is the jump that is taken if there is no room, and so may build nothing
} BuildingSite;

// `codes` is sorted. Of BuildingSite; NULL as soon as it is clear that there are over `most`.
GArray *building_sites_find(const CodeIndex *index, const GArray *codes, size_t most);
