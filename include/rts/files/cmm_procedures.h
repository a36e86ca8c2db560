// The bounds of the runtime's hand-written Cmm procedures, which have no .eh_frame entries.
#pragma once

#include "binary/functions.h"

typedef struct {
    Extent code;
    uint32_t type;        // of its info table, or 0 if it has none
    uint64_t layout;      // the table's first word
    bool is_return_point; // a part of the procedure before it, to which that one's calls return
} CmmProcedure;

// Appends those in `gap`, which lies between two C functions, in order of address.
void cmm_procedures_find(const Binary *binary, const GArray *functions, Extent gap,
                         bool is_profiled, GArray *procedures);
