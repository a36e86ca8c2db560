// By weight alone, a thousand deep stacks of one sample each would all be kept or all be cut at the
// root. So a node's score is its weight divided by its depth. It never rises from a parent to a
// child, and so the nodes above any score form a tree.
#include "export/page/pruning.h"

#include "profile/abridge.h"

// Added to each depth, so that among the first few rows weight alone decides.
#define SHALLOW_DEPTH 32
// A leaf is kept if its function has at least one part in this many of the whole weight.
#define MOST_LEAF_FUNCTIONS 30000

static int compare_descending(const void *left, const void *right) {
    return COMPARE(*(const float *)right, *(const float *)left);
}

bool *pruning_choose_nodes(const CallTree *tree, size_t most) {
    size_t count = tree->nodes->len;
    g_autofree uint32_t *depths = g_new0(uint32_t, count);
    g_autofree float *scores = g_new0(float, count);
    for (uint32_t i = 1; i < count; i++) {
        const CallNode *node = call_tree_node(tree, i);
        depths[i] = depths[node->parent] + 1;
        scores[i] = (float)node->total / (float)(depths[i] + SHALLOW_DEPTH);
    }
    g_autofree float *sorted = g_memdup2(scores, count * sizeof *scores);
    qsort(sorted, count, sizeof *sorted, compare_descending);
    float first_refused = most < count ? sorted[most] : 0;
    size_t ties = most; // how many with just that score there is room for
    for (size_t i = 0; i < count && sorted[i] > first_refused; i++)
        ties--;
    bool *chosen = g_new0(bool, count);
    chosen[ROOT_NODE] = true;
    for (uint32_t i = 1; i < count; i++) {
        bool is_tie = scores[i] == first_refused && scores[i] > 0 && ties > 0;
        chosen[i] =
            chosen[call_tree_node(tree, i)->parent] && (scores[i] > first_refused || is_tie);
        ties -= chosen[i] && is_tie;
    }
    return chosen;
}

static uint32_t child_of(CallTree *tree, uint32_t parent, const Frame *frame) {
    // One gap stands for any number of frames, and so for two gaps as well.
    if (parent != ROOT_NODE && call_tree_frame(tree, parent)->name == frame->name &&
        g_strcmp0(frame->name, LEFT_OUT_FRAME) == 0)
        return parent;
    return call_tree_child(tree, parent, call_tree_intern(tree, frame));
}

CallTree *pruning_apply(const CallTree *tree, size_t most, uint32_t **new_nodes) {
    size_t count = tree->nodes->len;
    g_autofree bool *chosen = pruning_choose_nodes(tree, most);
    g_autofree uint64_t *selves = g_new0(uint64_t, tree->functions->len + 1);
    for (uint32_t i = 1; i < count; i++)
        selves[call_tree_node(tree, i)->function] += call_tree_node(tree, i)->self;
    uint64_t lightest_leaf = call_tree_node(tree, ROOT_NODE)->total / MOST_LEAF_FUNCTIONS;

    CallTree *pruned = call_tree_create(tree->rule);
    g_autoptr(Location) gap = location_create_pseudo(0, LEFT_OUT_FRAME);
    // The copy of each node, or else of its nearest chosen ancestor.
    g_autofree uint32_t *copies = g_new0(uint32_t, count);
    *new_nodes = g_new0(uint32_t, count);
    for (uint32_t i = 1; i < count; i++) {
        const CallNode *node = call_tree_node(tree, i);
        const Frame *frame = call_tree_frame(tree, i);
        uint32_t copy = copies[i] =
            chosen[i] ? child_of(pruned, copies[node->parent], frame) : copies[node->parent];
        if (!chosen[i] && node->self > 0) {
            bool keeps_leaf = selves[node->function] > lightest_leaf;
            if (!keeps_leaf || !chosen[node->parent])
                copy = child_of(pruned, copy, gap->frames);
            if (keeps_leaf)
                copy = child_of(pruned, copy, frame);
        }
        call_tree_node(pruned, copy)->self += node->self;
        (*new_nodes)[i] = copy;
    }
    return pruned;
}
