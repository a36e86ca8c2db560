// Each node joins the group that its parent's group has for its label. If that label is already on
// the path, it returns to that group instead, so a list of a million is one group, and so is a
// tree.
//
// Containers are met in many roles: a map of sessions may hold maps that have nothing to do with
// it. So a container returns to an earlier group only if nothing but containers lies between.
#include "heap/retainers.h"

#include "profile/heap_topics.h"

#define GROUP_BITS 20
#define MAX_REMEMBERED_STEPS (4U << GROUP_BITS)
#define STEP_CACHE_SLOTS 4096
#define SMALLEST_SHARE 5000 // smaller groups are shown together
#define LABEL_BITS 23
#define CAF_LABEL (UINT32_C(1) << (LABEL_BITS - 1)) // with the CAF's kind, until it has a name
#define SHARED_LABEL (UINT32_C(1) << LABEL_BITS)

G_STATIC_ASSERT(MAX_KINDS <= CAF_LABEL);

typedef struct {
    uint32_t parent;
    uint32_t label;
    uint32_t field;  // or with SHARED_LABEL, the index of its sharers
    Sharers sharers; // with that label: by labels, and not by kinds
    uint32_t depth;
    uint64_t own_bytes;
    uint64_t own_objects;
    uint64_t bytes;
    Retainer *retainer;
} Group;

typedef struct {
    uint64_t key;
    uint32_t group;
} Step;

// What the loop over the nodes needs of each kind, close together.
typedef struct {
    uint32_t label;
    uint32_t bytes;  // 0 if each closure has its own size
    uint32_t fields; // 0 unless they are told apart
    bool is_object;
    bool is_transparent;
} KindFacts;

typedef struct {
    const HeapLabels *labels;
    GArray *groups;
    GHashTable *steps; // from a group and a label to a group
    uint32_t region;   // the label of compact regions, or NO_LABEL
    Step cache[STEP_CACHE_SLOTS];
} Folder;

static Group *group_at(const GArray *groups, uint32_t group) {
    return &g_array_index(groups, Group, group);
}

// When there are too many groups, a node stays in its parent's.
static uint32_t add_group(Folder *folder, uint32_t parent, uint32_t label, uint32_t field) {
    Group group = {parent, label, field, .depth = group_at(folder->groups, parent)->depth + 1};
    if (folder->groups->len >> GROUP_BITS)
        return parent;
    g_array_append_val(folder->groups, group);
    return folder->groups->len - 1;
}

static bool is_container(const Folder *folder, uint32_t label) {
    return label < CAF_LABEL && heap_labels_at(folder->labels, label)->is_container;
}

static uint32_t find_on_path(const Folder *folder, uint32_t group, uint32_t label) {
    for (const Group *at; (at = group_at(folder->groups, group))->depth > 1; group = at->parent) {
        if (at->label == label)
            return group;
        if (at->label == folder->region ||
            (is_container(folder, label) && !is_container(folder, at->label)))
            break;
    }
    return 0;
}

static uint32_t take_step(Folder *folder, uint32_t from, uint32_t label, uint32_t field) {
    uint64_t key = ((uint64_t)field << (LABEL_BITS + 1) | (label + 1)) << GROUP_BITS | from;
    Step *cached = &folder->cache[key * UINT64_C(0x9e3779b97f4a7c15) >> 52];
    if (G_LIKELY(cached->key == key))
        return cached->group;
    uint32_t to = GPOINTER_TO_UINT(g_hash_table_lookup(folder->steps, as_key(key)));
    if (!to) {
        const Group *group = group_at(folder->groups, from);
        to = label == SHARED_LABEL ? 0 : find_on_path(folder, from, label);
        if (!to && group->depth < MAX_RETAINER_DEPTH)
            to = add_group(folder, from, label, field);
        else if (!to) // the deepest groups stand side by side
            to = label == SHARED_LABEL ? from : take_step(folder, group->parent, label, 0);
        if (g_hash_table_size(folder->steps) < MAX_REMEMBERED_STEPS)
            g_hash_table_insert(folder->steps, as_key(key), as_key(to));
    }
    *cached = (Step){key, to};
    return to;
}

// Groups whose names turn out to be the same are merged when they get them.
static uint32_t step_to_sharers(Folder *folder, uint32_t from, const KindFacts *facts,
                                const Sharers *sharers, uint32_t index) {
    uint32_t to = take_step(folder, from, SHARED_LABEL, index);
    for (size_t i = 0; to != from && i < G_N_ELEMENTS(sharers->routes); i++) {
        HeapRoute route = sharers->routes[i];
        group_at(folder->groups, to)->sharers.routes[i] =
            (HeapRoute){route.root == NO_KIND ? NO_LABEL : facts[route.root].label,
                        route.constructor == NO_KIND ? NO_LABEL : facts[route.constructor].label};
    }
    return to;
}

static KindFacts *gather_facts(const HeapLabels *labels) {
    KindFacts *facts = g_new0(KindFacts, labels->kinds->all->len + 1);
    FOR_EACH (const HeapKind *, kind, labels->kinds->all) {
        uint32_t label = heap_labels_of_kind(labels, kind->index)->label;
        bool has_size = kind->objects > 0 && kind->info.words > 0;
        facts[kind->index] =
            (KindFacts){label == NO_LABEL ? CAF_LABEL | kind->index : label,
                        has_size ? (uint32_t)(kind->words / kind->objects * WORD) : 0,
                        kind_is_constructor(kind) && !kind->is_container && kind->info.pointers > 1
                            ? kind->info.pointers
                            : 0,
                        kind_is_object(kind),
                        label != NO_LABEL && heap_labels_at(labels, label)->is_transparent};
    }
    return facts;
}

// Once a node is done, its `parent` is the group that its children start from.
static void fold_nodes(Folder *folder, const HeapGraph *graph) {
    g_autofree KindFacts *facts = gather_facts(folder->labels);
    HeapNode *nodes = heap_graph_nodes(graph);
    const uint64_t *sizes = graph->sizes.data;
    const SharedNode *shared = graph->shared.data;
    const SharedNode *shared_end = shared ? shared + graph->shared_count : NULL;
    for (uint32_t i = 1; i < graph->node_count; i++) {
        const KindFacts *kind = &facts[nodes[i].kind];
        uint32_t parent = nodes[i].parent;
        uint32_t from = nodes[parent].parent;
        if (shared < shared_end && shared->node == i) {
            // A part of a recursive structure stays in that structure's group.
            if (!find_on_path(folder, from, kind->label))
                from = step_to_sharers(folder, from, facts,
                                       &g_array_index(graph->sharers, Sharers, shared->sharers),
                                       shared->sharers);
            shared++;
        }
        uint32_t fields = parent == 0 ? 0 : facts[nodes[parent].kind].fields;
        uint32_t left = nodes[i].fields_left;
        uint32_t to = kind->is_transparent && !kind->is_object
                          ? from
                          : take_step(folder, from, kind->label,
                                      left > 0 && left <= fields ? fields - left + 1 : 0);
        if (kind->is_object) {
            Group *group = group_at(folder->groups, to);
            group->own_bytes += kind->bytes ? kind->bytes : *sizes++ * WORD;
            group->own_objects++;
        }
        nodes[i].parent = kind->is_transparent ? from : to;
    }
}

GArray *retainers_fold(const LiveHeap *live, const HeapLabels *labels) {
    g_autofree Folder *folder = g_new0(Folder, 1);
    g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
    folder->labels = labels;
    folder->groups = g_array_new(false, true, sizeof(Group));
    folder->steps = steps;
    folder->region = NO_LABEL;
    FOR_EACH (const HeapKind *, kind, labels->kinds->all) {
        if (kind->objects > 0 && kind->info.type == TYPE_COMPACT_NFDATA)
            folder->region = heap_labels_of_kind(labels, kind->index)->label;
    }
    g_array_set_size(folder->groups, 1);
    fold_nodes(folder, &live->graph);
    for (uint32_t i = folder->groups->len; i-- > 0;) {
        Group *group = group_at(folder->groups, i);
        group->bytes += group->own_bytes;
        if (i > 0)
            group_at(folder->groups, group->parent)->bytes += group->bytes;
    }
    return folder->groups;
}

static Retainer *retainer_create(uint32_t label) {
    Retainer *retainer = g_new(Retainer, 1);
    *retainer = (Retainer){
        label, .children = g_ptr_array_new_with_free_func((GDestroyNotify)retainer_destroy)};
    return retainer;
}

void retainer_destroy(Retainer *retainer) {
    if (!retainer)
        return;
    g_ptr_array_unref(retainer->children);
    g_free(retainer);
}

char *retainer_field_name(const Retainer *retainer) {
    return retainer->field ? g_strdup_printf(HEAP_FIELD_PREFIX "%u]", retainer->field) : NULL;
}

static Retainer *child_with(Retainer *parent, uint32_t label, uint32_t field) {
    FOR_EACH (Retainer *, child, parent->children) {
        if (child->label == label && child->field == field)
            return child;
    }
    Retainer *child = retainer_create(label);
    child->field = field;
    g_ptr_array_add(parent->children, child);
    return child;
}

static uint32_t final_label(HeapLabels *labels, uint32_t label) {
    return label < CAF_LABEL
               ? label
               : heap_labels_name_caf(labels, heap_kinds_at(labels->kinds, label - CAF_LABEL));
}

static char *name_route(HeapLabels *labels, HeapRoute route) {
    if (route.root == NO_LABEL)
        return g_strdup(heap_labels_at(labels, route.constructor)->frame.name);
    uint32_t label = final_label(labels, route.root);
    Text root = heap_labels_at(labels, label)->frame.name;
    return route.constructor == NO_LABEL
               ? g_strdup(root)
               : g_strdup_printf("%s under %s",
                                 heap_labels_at(labels, route.constructor)->frame.name, root);
}

// The two routes are put in a fixed order, so that the name is the same in the next census.
static uint32_t label_of_group(HeapLabels *labels, const Group *group) {
    if (group->label != SHARED_LABEL)
        return final_label(labels, group->label);
    g_autofree char *first = name_route(labels, group->sharers.routes[0]);
    g_autofree char *second = name_route(labels, group->sharers.routes[1]);
    int order = strcmp(first, second);
    g_autofree char *name = g_strdup_printf("[shared: %s, and %s]", order < 0 ? first : second,
                                            order == 0  ? "others"
                                            : order < 0 ? second
                                                        : first);
    return heap_labels_pseudo(labels, name);
}

static int compare_retainers(const void *left, const void *right) {
    const Retainer *a = *(Retainer *const *)left;
    const Retainer *b = *(Retainer *const *)right;
    return COMPARE(b->bytes, a->bytes);
}

static void add_up(Retainer *retainer) {
    retainer->bytes = retainer->own_bytes;
    retainer->objects = retainer->own_objects;
    FOR_EACH (Retainer *, child, retainer->children) {
        add_up(child);
        retainer->bytes += child->bytes;
        retainer->objects += child->objects;
    }
    g_ptr_array_sort(retainer->children, compare_retainers);
}

Retainer *retainers_name(GArray *groups, HeapLabels *labels) {
    uint32_t other = heap_labels_pseudo(labels, HEAP_OTHER);
    Group *top = group_at(groups, 0);
    if (top->bytes == 0)
        return NULL;
    top->retainer = retainer_create(NO_LABEL);
    if (top->own_objects > 0) { // of roots that found no room for a group
        Retainer *rest = child_with(top->retainer, other, 0);
        rest->own_bytes = top->own_bytes;
        rest->own_objects = top->own_objects;
    }
    for (uint32_t i = 1; i < groups->len; i++) {
        Group *group = group_at(groups, i);
        if (group->bytes == 0)
            continue;
        Retainer *parent = group_at(groups, group->parent)->retainer;
        bool is_small = group->bytes < top->bytes / SMALLEST_SHARE;
        group->retainer =
            parent->label == other
                ? parent
                : child_with(parent, is_small ? other : label_of_group(labels, group),
                             is_small || group->label == SHARED_LABEL ? 0 : group->field);
        group->retainer->own_bytes += group->own_bytes;
        group->retainer->own_objects += group->own_objects;
    }
    add_up(top->retainer);
    return top->retainer;
}

static void visit_below(const Retainer **path, size_t depth, const Retainer *parent,
                        RetainerVisit *visit, void *context) {
    FOR_EACH (const Retainer *, child, parent->children) {
        path[depth] = child;
        visit(context, path, depth + 1);
        visit_below(path, depth + 1, child, visit, context);
    }
}

void retainers_visit(const Retainer *top, RetainerVisit *visit, void *context) {
    const Retainer *path[MAX_RETAINER_DEPTH + 1];
    visit_below(path, 0, top, visit, context);
}
