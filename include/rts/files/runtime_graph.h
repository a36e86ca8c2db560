// The runtime's C functions and Cmm procedures, with the clues to their names that survive
// stripping. A clue is a short text, such as "says evacuate: strange closure" or "calls allocate".
#pragma once

#include "rts/files/runtime_code.h"

typedef struct Procedure Procedure;

// Once a procedure is known to be NAME, `neighbour` has the clue "RELATION NAME".
typedef struct {
    Procedure *neighbour;
    const char *relation;
} Link;

struct Procedure {
    Extent code;
    bool is_cmm;
    // What it is a part of: code that the C compiler has moved out of line, or a return point.
    // The whole has the clues that are in the code of its parts. NULL if it is a whole.
    Procedure *whole;
    GHashTable *clues; // a set
    GArray *links;
    const char *name; // NULL until it is known
};

// Of Procedure, by address, with the clues that need no other procedure's name.
GPtrArray *runtime_graph_read(const Binary *binary, const GArray *functions,
                              const RuntimeCode *runtime);
