// Who holds the heap: its tree of millions of closures, folded by name into one that can be read.
#pragma once

#include "heap/labels.h"
#include "heap/mark/live.h"

#define MAX_RETAINER_DEPTH 64

// The closures of one name that are held in the same way.
typedef struct Retainer {
    uint32_t label;
    uint64_t own_bytes;
    uint64_t own_objects;
    uint64_t bytes; // with all below it
    uint64_t objects;
    GPtrArray *children; // largest first
    // Which of its parent's pointers leads to it, from 1. It is 0 unless the parent is a
    // constructor of no standard library, and has several.
    uint32_t field;
} Retainer;

// The long part of the work, which any thread may do. It writes over the graph.
GArray *retainers_fold(const LiveHeap *live, const HeapLabels *labels);
// From what retainers_fold returned. The result has no label, and the roots as its children. NULL
// if there was no graph.
Retainer *retainers_name(GArray *groups, HeapLabels *labels);
void retainer_destroy(Retainer *retainer);
// "[field 2]", or NULL.
char *retainer_field_name(const Retainer *retainer);

// Calls `visit` for each retainer below `top`, a parent before its children. `path` leads from a
// root to that retainer.
typedef void RetainerVisit(void *context, const Retainer *const *path, size_t depth);
void retainers_visit(const Retainer *top, RetainerVisit *visit, void *context);
