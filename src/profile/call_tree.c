#include "profile/call_tree.h"

#include "profile/abridge.h"

// The size from which a bounded tree abridges. A node takes about 70 bytes with its edge.
#define LARGE_TREE_NODES 200000

typedef struct {
    Text name;
    FrameKind kind;
    uint32_t line;
    bool is_inferred;
    uint32_t node;
} PathStep;

static guint hash_function(const void *frame) {
    return g_direct_hash(((const Frame *)frame)->name);
}

static guint hash_line(const void *frame) {
    return hash_function(frame) + 31 * ((const Frame *)frame)->line;
}

static gboolean same_function(const void *left, const void *right) {
    const Frame *a = left;
    const Frame *b = right;
    return a->name == b->name && (a->kind == FRAME_KERNEL) == (b->kind == FRAME_KERNEL) &&
           a->is_inferred == b->is_inferred;
}

static gboolean same_line(const void *left, const void *right) {
    const Frame *a = left;
    const Frame *b = right;
    return same_function(a, b) && a->line == b->line && a->source == b->source;
}

static guint hash_edge(const void *edge) {
    return (guint)((GPOINTER_TO_SIZE(edge) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static void function_destroy(void *function) {
    frame_clear(function);
    text_unref(((Function *)function)->owner);
    g_free(function);
}

CallTree *call_tree_create(MergeRule rule) {
    CallTree *tree = g_new(CallTree, 1);
    *tree = (CallTree){
        .rule = rule,
        .functions = g_ptr_array_new_with_free_func(function_destroy),
        .nodes = g_array_new(false, true, sizeof(CallNode)),
        .function_set = rule == MERGE_BY_LINE ? g_hash_table_new(hash_line, same_line)
                                              : g_hash_table_new(hash_function, same_function),
        .edges = g_hash_table_new(hash_edge, NULL),
        .last_path = g_array_new(false, true, sizeof(PathStep)),
    };
    g_array_set_size(tree->nodes, 1);
    return tree;
}

CallTree *call_tree_create_bounded(MergeRule rule) {
    CallTree *tree = call_tree_create(rule);
    tree->gap = location_create_pseudo(0, LEFT_OUT_FRAME);
    return tree;
}

void call_tree_destroy(CallTree *tree) {
    if (!tree)
        return;
    location_destroy(tree->gap);
    g_hash_table_unref(tree->function_set);
    g_hash_table_unref(tree->edges);
    g_ptr_array_unref(tree->functions);
    g_array_unref(tree->nodes);
    g_array_unref(tree->last_path);
    g_free(tree);
}

// Code inlined from a library has that library's lines, so a function's samples can name several
// files. Its own is the one named after its module.
static bool is_in_own_module(const Frame *frame) {
    const char *module = or_empty(frame->module);
    const char *slash = strrchr(frame->source, '/');
    return g_str_has_prefix(slash ? slash + 1 : frame->source,
                            strrchr(module, '.') ? strrchr(module, '.') + 1 : module);
}

static void improve_position(Frame *known, const Frame *seen) {
    if (!seen->source)
        return;
    bool is_better = !known->source;
    if (known->source == seen->source)
        is_better = seen->line > 0 && (seen->line < known->line || known->line == 0);
    else if (known->source)
        is_better = is_in_own_module(seen) && !is_in_own_module(known);
    if (is_better) {
        text_replace(&known->source, text_ref(seen->source));
        known->line = seen->line;
        known->column = seen->column;
    }
}

uint32_t call_tree_intern(CallTree *tree, const Frame *frame) {
    Function *function = g_hash_table_lookup(tree->function_set, frame);
    if (function) {
        improve_position(&function->frame, frame);
        return function->index;
    }
    function = g_new(Function, 1);
    *function = (Function){frame_copy(frame), tree->functions->len, frame_owner(frame)};
    g_ptr_array_add(tree->functions, function);
    g_hash_table_add(tree->function_set, function);
    return function->index;
}

static void *edge_key(uint32_t parent, uint32_t function) {
    return as_key((uint64_t)parent << 32 | function);
}

uint32_t call_tree_find_child(const CallTree *tree, uint32_t parent, const Frame *frame) {
    const Function *function = g_hash_table_lookup(tree->function_set, frame);
    return function ? GPOINTER_TO_UINT(
                          g_hash_table_lookup(tree->edges, edge_key(parent, function->index)))
                    : ROOT_NODE;
}

uint32_t call_tree_child(CallTree *tree, uint32_t parent, uint32_t function) {
    void *edge = edge_key(parent, function);
    uint32_t child = GPOINTER_TO_UINT(g_hash_table_lookup(tree->edges, edge));
    if (child == ROOT_NODE) {
        child = tree->nodes->len;
        CallNode node = {parent, function};
        g_array_append_val(tree->nodes, node);
        g_hash_table_insert(tree->edges, edge, GUINT_TO_POINTER(child));
    }
    return child;
}

// Successive stacks mostly share their roots, which then need no look-up.
static uint32_t add_path(CallTree *tree, const ShownFrame *frames, size_t depth) {
    size_t shared = MIN(tree->last_path->len, depth);
    g_array_set_size(tree->last_path, (guint)depth);
    uint32_t node = ROOT_NODE;
    for (size_t i = 0; i < depth; i++) {
        const Frame *frame = frames[i].frame;
        PathStep *step = &g_array_index(tree->last_path, PathStep, i);
        if (i >= shared || step->name != frame->name || step->kind != frame->kind ||
            step->line != frame->line || step->is_inferred != frame->is_inferred) {
            shared = 0;
            *step = (PathStep){frame->name, frame->kind, frame->line, frame->is_inferred,
                               call_tree_child(tree, node, call_tree_intern(tree, frame))};
        }
        node = step->node;
    }
    return node;
}

uint32_t call_tree_add(CallTree *tree, const ShownFrame *frames, size_t depth, uint64_t weight) {
    g_auto(ShownStack) abridged = {0};
    if (tree->gap && depth > ABRIDGED_DEPTH && tree->nodes->len > LARGE_TREE_NODES) {
        abridge_stack(frames, depth, tree->gap->frames, &abridged);
        tree->abridged += abridged.depth < depth;
        frames = abridged.frames;
        depth = abridged.depth;
    }
    uint32_t node = add_path(tree, frames, depth);
    call_tree_node(tree, node)->self += weight;
    call_tree_node(tree, node)->self_samples++;
    return node;
}

uint32_t *call_tree_graft(CallTree *tree, const CallTree *other) {
    uint32_t *copies = g_new0(uint32_t, other->nodes->len);
    for (uint32_t i = 1; i < other->nodes->len; i++)
        copies[i] = call_tree_child(tree, copies[call_tree_node(other, i)->parent],
                                    call_tree_intern(tree, call_tree_frame(other, i)));
    return copies;
}

static int compare_by_name(const void *a, const void *b, void *tree) {
    return strcmp(call_tree_frame(tree, *(const uint32_t *)a)->name,
                  call_tree_frame(tree, *(const uint32_t *)b)->name);
}

static int compare_heaviest_first(const void *a, const void *b, void *tree) {
    int order = COMPARE(call_tree_node(tree, *(const uint32_t *)b)->total,
                        call_tree_node(tree, *(const uint32_t *)a)->total);
    return order ? order : compare_by_name(a, b, tree);
}

static void sort_children(CallTree *tree, CallNode *parent, ChildOrder order, GArray *children) {
    g_array_set_size(children, 0);
    for (uint32_t at = parent->first_child; at; at = call_tree_node(tree, at)->next_sibling)
        g_array_append_val(children, at);
    g_array_sort_with_data(children, order == BY_NAME ? compare_by_name : compare_heaviest_first,
                           tree);
    parent->first_child = ROOT_NODE;
    for (guint i = children->len; i-- > 0;) {
        uint32_t child = g_array_index(children, uint32_t, i);
        call_tree_node(tree, child)->next_sibling = parent->first_child;
        parent->first_child = child;
    }
}

void call_tree_finish(CallTree *tree, ChildOrder order) {
    CallNode *nodes = call_tree_node(tree, ROOT_NODE);
    for (uint32_t i = 0; i < tree->nodes->len; i++) {
        nodes[i].total = nodes[i].self;
        nodes[i].first_child = ROOT_NODE;
    }
    for (uint32_t i = tree->nodes->len; i-- > 1;) {
        CallNode *parent = &nodes[nodes[i].parent];
        parent->total += nodes[i].total;
        nodes[i].next_sibling = parent->first_child;
        parent->first_child = i;
    }
    g_autoptr(GArray) children = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < tree->nodes->len; i++) {
        if (nodes[i].first_child && nodes[nodes[i].first_child].next_sibling)
            sort_children(tree, &nodes[i], order, children);
    }
}

void call_tree_path(const CallTree *tree, uint32_t node, GArray *path) {
    g_array_set_size(path, 0);
    for (; node != ROOT_NODE; node = call_tree_node(tree, node)->parent)
        g_array_append_val(path, call_tree_node(tree, node)->function);
}

void call_tree_visit(const CallTree *tree, TreeVisitor visitor) {
    size_t depth = 0;
    for (uint32_t at = call_tree_node(tree, ROOT_NODE)->first_child; at != ROOT_NODE;) {
        if (visitor.enter(visitor.context, at, depth) && call_tree_node(tree, at)->first_child) {
            at = call_tree_node(tree, at)->first_child;
            depth++;
            continue;
        }
        for (; at != ROOT_NODE; at = call_tree_node(tree, at)->parent, depth--) {
            if (visitor.leave)
                visitor.leave(visitor.context, at);
            if (call_tree_node(tree, at)->next_sibling) {
                at = call_tree_node(tree, at)->next_sibling;
                break;
            }
        }
    }
}
