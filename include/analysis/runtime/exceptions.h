// The exceptions of a recording, by type.
#pragma once

#include "analysis/query/source.h"

typedef struct {
    Text type;
    uint64_t thrown;
    uint64_t uncaught;
    uint64_t asynchronous;
    // The function outside GHC's own libraries that most of them came from, or NULL.
    Text commonest_place;
    uint64_t from_there;
    GHashTable *places; // counts by Text
} ExceptionRow;

// Of ExceptionRow: the uncaught first, then the commonest. They are those of the chosen event if it
// is of exceptions, else of the first that is. NULL if the recording has no such event.
GPtrArray *exceptions_by_type(const Source *source);
// The view of that event, which borrows from `source`.
bool exceptions_source(const Source *source, Source *view);
