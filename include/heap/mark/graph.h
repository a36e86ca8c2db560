// Who points to whom, as a tree and the edges that it leaves out. The nodes are the live closures,
// the stack frames and the roots, numbered in the order that they were reached, so a node's parent
// has a lower number. Node 0 stands above the roots.
#pragma once

#include "heap/room.h"

#define MAX_NODES (UINT32_C(1) << 31)
#define MAX_SHARERS (1U << 19)
#define NO_KIND UINT32_MAX
#define MOST_INTEREST 2
#define KIND_BITS 22
#define MOST_FIELDS_LEFT 1023

typedef enum {
    PATHS_DOMINATORS, // each closure is under what alone keeps it alive
    PATHS_SHORTEST,   // under the nearest way to it from a root
    PATHS_NONE,
} PathKind;

typedef struct {
    uint32_t parent;
    uint32_t kind : KIND_BITS;
    // How many of the parent's pointers there are from the one to this node on; or 0.
    uint32_t fields_left : 32 - KIND_BITS;
} HeapNode;

// One way from a root to a node, by the kinds on it.
typedef struct {
    uint32_t root;        // NO_KIND if it is that of the other route too
    uint32_t constructor; // the last of those that say most; or NO_KIND
} HeapRoute;

typedef struct {
    HeapRoute routes[2];
} Sharers;

typedef struct {
    uint32_t node;
    uint32_t sharers; // its index
} SharedNode;

typedef struct {
    uint32_t from;
    uint32_t to;
} HeapEdge;

typedef struct {
    BigArray nodes;
    BigArray edges;
    BigArray sizes; // of uint64_t: the words of each node in turn whose kind has no fixed size
    uint32_t node_count;
    size_t edge_count;
    size_t size_count;
    GArray *roots; // of uint32_t, ascending
    // The nodes that several roots hold, or two different constructors of the most interest. Their
    // dominators are not what points to them.
    BigArray shared; // of SharedNode, ascending
    size_t shared_count;
    GArray *sharers; // of Sharers, or NULL
} HeapGraph;

void heap_graph_clear(HeapGraph *graph, uint64_t *allowance);

// Replaces each node's parent by its immediate dominator: the nearest node that every path to it
// goes through. The tree must be of a depth-first search. False if the allowance is too little.
// `interest` is by kind: how much its name says on a route, or 0 for nothing.
bool heap_graph_find_dominators(HeapGraph *graph, const uint8_t *interest, uint64_t *allowance);

static inline HeapNode *heap_graph_nodes(const HeapGraph *graph) {
    return graph->nodes.data;
}
