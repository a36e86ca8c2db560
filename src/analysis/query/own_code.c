#include "analysis/query/own_code.h"

#include "profile/collector_frames.h"
#include "profile/tally.h"

static bool starts_with_words(const char *name, const char *start) {
    size_t length = strlen(start);
    return length > 0 && g_ascii_strncasecmp(name, start, length) == 0 &&
           (!name[length] || name[length] == '-');
}

// "pandoc" for pandoc, "ShellCheck" for shellcheck, "hledger-lib" for hledger, "shop" for shop-exe.
// A program such as text-tool does not own the library that it is named after.
static bool is_named_alike(const char *package, const char *program) {
    static const char *const common[] = {
        "aeson", "array", "async",   "base",   "binary",  "bytestring", "containers", "directory",
        "ghc",   "mtl",   "network", "parsec", "process", "random",     "servant",    "stm",
        "text",  "time",  "unix",    "vector", "wai",     "warp",       NULL};
    return (starts_with_words(package, program) && strcmp(package, "ghc-prim") != 0 &&
            strcmp(package, "ghc-internal") != 0) ||
           (starts_with_words(program, package) && !g_strv_contains(common, package));
}

GHashTable *own_packages_of(const Recording *recording) {
    GHashTable *packages = g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
    g_hash_table_add(packages, (void *)text_new("main"));
    FOR_EACH_VALUE (const Location *, location, recording->locations) {
        const Frame *frame = location->frames;
        if (frame->kind == FRAME_HASKELL && frame->package && location->file &&
            !g_hash_table_contains(packages, frame->package) &&
            (strstr(or_empty(frame->symbol), "zminplace") ||
             is_named_alike(frame->package, or_empty(location->file->name))))
            g_hash_table_add(packages, (void *)text_ref(frame->package));
    }
    // A program that is linked dynamically, as GHC is, has its own package in another file.
    FOR_EACH_VALUE (const SampledProcess *, process, recording->processes) {
        if (process->runtime && process->name)
            g_hash_table_add(packages, (void *)text_ref(process->name));
    }
    return packages;
}

static bool is_shared(const Frame *frame) {
    const char *users = frame_is_private(frame) ? strstr(frame->name, PRIVATE_USERS_OPENING) : NULL;
    return users && strstr(users + strlen(PRIVATE_USERS_OPENING), PRIVATE_USERS_SEPARATOR);
}

const Frame *own_place(GHashTable *packages, const ShownStack *stack) {
    const Frame *shared = NULL;
    for (size_t i = stack->depth; i-- > 0;) {
        const Frame *frame = stack->frames[i].frame;
        if (frame_is_own(packages, frame) && (shared || !is_shared(frame)))
            return frame;
        shared = frame_is_own(packages, frame) ? frame : shared;
    }
    return shared;
}

typedef struct {
    uint64_t self;
    GHashTable *callees;
    GHashTable *leaves;
} OwnCost;

static void own_cost_destroy(void *pointer) {
    OwnCost *cost = pointer;
    g_hash_table_unref(cost->callees);
    g_hash_table_unref(cost->leaves);
    g_free(cost);
}

typedef struct {
    uint32_t own;    // the innermost own node at or above this one, or ROOT_NODE
    uint32_t callee; // the node below that one on the way here, or ROOT_NODE
} Ancestry;

// Of OwnCost, by the function's name. A parent precedes its children, so one pass will do.
static GHashTable *own_costs_of(const CallTree *tree, GHashTable *packages) {
    GHashTable *costs = g_hash_table_new_full(NULL, NULL, NULL, own_cost_destroy);
    g_autofree Ancestry *ancestries = g_new0(Ancestry, tree->nodes->len);
    for (uint32_t i = ROOT_NODE + 1; i < tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, i);
        const Frame *frame = call_tree_frame(tree, i);
        Ancestry above = ancestries[node->parent];
        Ancestry at = ancestries[i] = frame_is_own(packages, frame)
                                          ? (Ancestry){i}
                                          : (Ancestry){above.own, above.callee ? above.callee : i};
        if (at.own == ROOT_NODE || node->self == 0)
            continue;
        OwnCost *cost = table_slot(costs, call_tree_frame(tree, at.own)->name, sizeof *cost);
        if (!cost->callees)
            *cost = (OwnCost){0, tally_create(), tally_create()};
        cost->self += node->self;
        if (at.callee == ROOT_NODE)
            continue;
        const Frame *callee = call_tree_frame(tree, at.callee);
        bool is_interrupt = callee->kind == FRAME_KERNEL && callee->package; // or a page fault
        tally_add(cost->callees, is_interrupt ? callee->package : callee->name, node->self);
        if (frame->kind == FRAME_HASKELL ||
            (frame->kind == FRAME_PSEUDO && strcmp(frame->name, FRAME_GC) != 0))
            tally_add(cost->leaves, frame->name, node->self);
    }
    return costs;
}

static int compare_rows(const void *left, const void *right) {
    const TotalsRow *a = &((const OwnRow *)left)->totals;
    const TotalsRow *b = &((const OwnRow *)right)->totals;
    return a->self != b->self ? COMPARE(b->self, a->self) : strcmp(a->name, b->name);
}

GArray *own_rows_of(const CallTree *tree, GHashTable *packages) {
    GArray *rows = ARRAY_OF(OwnRow, NULL);
    g_autoptr(GHashTable) costs = own_costs_of(tree, packages);
    g_autoptr(GArray) functions = totals_by(tree, BY_FUNCTION);
    FOR_EACH_ELEMENT (const TotalsRow, function, functions) {
        const OwnCost *cost = g_hash_table_lookup(costs, function->name);
        if (!cost || function->frame->kind != FRAME_HASKELL)
            continue;
        OwnRow row = {*function};
        row.totals.self = cost->self;
        CostPart leaf = {0};
        leaf.name = tally_heaviest(cost->leaves, &leaf.weight);
        row.part.name = tally_heaviest(cost->callees, &row.part.weight);
        row.part = leaf.weight > row.part.weight / 2 ? leaf : row.part;
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}
