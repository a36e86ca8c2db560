// Stacks merged from the root. Its size depends on the distinct stacks, not on the samples.
#pragma once

#include "profile/fold.h"

#define ROOT_NODE 0U

typedef struct {
    Frame frame; // with the position of its first line, as far as samples show
    uint32_t index;
    Text owner; // see frame_owner
} Function;

typedef struct {
    uint32_t parent;
    uint32_t function;
    uint32_t first_child; // ROOT_NODE if there is none; likewise below
    uint32_t next_sibling;
    uint64_t self;
    uint64_t self_samples;
    uint64_t total; // set by call_tree_finish
} CallNode;

typedef enum {
    MERGE_BY_FUNCTION,
    MERGE_BY_LINE, // each source line of a function counts as a function
} MergeRule;

typedef enum { HEAVIEST_FIRST, BY_NAME } ChildOrder;

typedef struct {
    MergeRule rule;
    GPtrArray *functions;
    GArray *nodes; // a parent precedes its children
    GHashTable *function_set;
    GHashTable *edges;
    GArray *last_path;
    Location *gap;     // stands for frames left out; NULL unless the tree is bounded
    uint64_t abridged; // how many stacks had frames left out
} CallTree;

CallTree *call_tree_create(MergeRule rule);
// Once this tree is large, it abridges each very deep stack that is added: see profile/abridge.h.
CallTree *call_tree_create_bounded(MergeRule rule);
void call_tree_destroy(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_destroy)

uint32_t call_tree_intern(CallTree *tree, const Frame *frame);
uint32_t call_tree_child(CallTree *tree, uint32_t parent, uint32_t function);
// The same without adding one: ROOT_NODE if `parent` has no child of that function.
uint32_t call_tree_find_child(const CallTree *tree, uint32_t parent, const Frame *frame);
// Returns the leaf's node.
uint32_t call_tree_add(CallTree *tree, const ShownFrame *frames, size_t depth, uint64_t weight);
// Adds every path of `other`, without weights. Returns the copy of each of its nodes.
uint32_t *call_tree_graft(CallTree *tree, const CallTree *other);
// Sums totals and links children. More may be added afterwards, and then this called again.
void call_tree_finish(CallTree *tree, ChildOrder order);

static inline CallNode *call_tree_node(const CallTree *tree, uint32_t node) {
    return &g_array_index(tree->nodes, CallNode, node);
}

static inline const Frame *call_tree_function(const CallTree *tree, uint32_t function) {
    return &((const Function *)tree->functions->pdata[function])->frame;
}

static inline const Frame *call_tree_frame(const CallTree *tree, uint32_t node) {
    return call_tree_function(tree, call_tree_node(tree, node)->function);
}

// Replaces `path` with the uint32_t functions from `node` up to the root, leaf first.
void call_tree_path(const CallTree *tree, uint32_t node, GArray *path);

// Depth first, without recursion, for a tree may be millions deep. The root is not visited.
typedef struct {
    void *context;
    bool (*enter)(void *context, uint32_t node, size_t depth); // false to skip its children
    void (*leave)(void *context, uint32_t node);               // may be NULL
} TreeVisitor;

void call_tree_visit(const CallTree *tree, TreeVisitor visitor);
