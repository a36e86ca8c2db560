// What a thread that is in the garbage collector works on.
#pragma once

#include "unwind/walk.h"

typedef enum { COLLECTION_UNKNOWN, COLLECTION_MINOR, COLLECTION_MAJOR } CollectionKind;

typedef struct {
    size_t depth; // how many of the walk's frames are the collector's, below [GC]; 0 if none are
    CollectionKind kind;
    uint32_t header_extra; // see RtsLayout
    bool marks_in_place;   // this collection does not copy old objects
    bool is_at_static;     // it is at a closure of the program's file
    // The code of the object that is being scanned, and of the one in its field that is being
    // copied. Either may be NULL.
    const Site *holder;
    const Site *object;
} CollectorWork;

// The walk's first `depth` frames are the collector's.
CollectorWork collector_work_of(const Walk *walk, size_t depth);
