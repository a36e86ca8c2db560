// What closures and Haskell code refer to, in a snapshot's heap and in a program's files.
#pragma once

#include "code/image_cache.h"
#include "code/static_data.h"
#include "rts/closure.h"

#define MAX_OBJECT_FIELDS 6

typedef struct ClosureGraph ClosureGraph;

// A closure, after any indirections.
typedef struct {
    uint64_t code;
    uint32_t type;           // 0 if it could not be read
    const char *constructor; // without its module; "" unless it is one. The graph owns it.
    uint64_t first_field;    // the address of the field after the header
    size_t field_count;
    uint64_t fields[MAX_OBJECT_FIELDS]; // its first pointers, untagged
} GraphObject;

ClosureGraph *closure_graph_create(ImageCache *images, CodeMap *map, RtsLayout layout);
void closure_graph_destroy(ClosureGraph *graph);
const CodeMap *closure_graph_map(const ClosureGraph *graph);
StaticData *closure_graph_data(const ClosureGraph *graph);

// `heap` has the objects that are not static.
GraphObject closure_graph_object(ClosureGraph *graph, const Memory *heap, uint64_t address);
// Of uint64_t, in the order of the code: the static closures that the procedure at `code` mentions,
// and the code that it jumps to or builds closures of. The runtime's own code mentions nothing.
const GArray *closure_graph_mentions(ClosureGraph *graph, uint64_t code);
