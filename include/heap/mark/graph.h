// Who points to whom, as a tree and the edges that it leaves out. The nodes are the live closures,
// the stack frames and the roots, numbered in the order that they were reached, so a node's parent
// has a lower number. Node 0 stands above the roots.
#pragma once

#include "heap/room.h"

#define MAX_NODES (UINT32_C(1) << 31)
// In a parent: several roots hold the node. The other bits are one of them; another is the root
// through which it was reached.
#define SHARED_BY_ROOTS MAX_NODES

typedef enum {
    PATHS_DOMINATORS, // each closure is under what alone keeps it alive
    PATHS_SHORTEST,   // under the nearest way to it from a root
    PATHS_NONE,
} PathKind;

typedef struct {
    uint32_t parent;
    uint32_t kind;
} HeapNode;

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
} HeapGraph;

void heap_graph_clear(HeapGraph *graph, uint64_t *allowance);

// Replaces each node's parent by its immediate dominator: the nearest node that every path to it
// goes through. The tree must be of a depth-first search. False if the allowance is too little.
bool heap_graph_find_dominators(HeapGraph *graph, uint64_t *allowance);
// Of a depth-first graph: the root through which the node was first reached.
uint32_t heap_graph_first_root(const HeapGraph *graph, uint32_t node);

static inline HeapNode *heap_graph_nodes(const HeapGraph *graph) {
    return graph->nodes.data;
}
