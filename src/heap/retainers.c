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

G_STATIC_ASSERT(MAX_KINDS <= CAF_LABEL);

typedef struct {
    uint32_t parent;
    uint32_t label;
    uint32_t other_root; // the label of a second root that holds it; or NO_LABEL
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
    uint32_t bytes; // 0 if each closure has its own size
    bool is_object;
    bool is_transparent;
} KindFacts;

typedef struct {
    const HeapLabels *labels;
    GArray *groups;
    GHashTable *steps;  // from a group and a label to a group
    GHashTable *shared; // from the labels of two roots to a group
    Step cache[STEP_CACHE_SLOTS];
} Folder;

static Group *group_at(const GArray *groups, uint32_t group) {
    return &g_array_index(groups, Group, group);
}

// When there are too many groups, a node stays in its parent's.
static uint32_t add_group(Folder *folder, uint32_t parent, uint32_t label, uint32_t other_root) {
    Group group = {parent, label, other_root, group_at(folder->groups, parent)->depth + 1};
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
        if (is_container(folder, label) && !is_container(folder, at->label))
            break;
    }
    return 0;
}

static uint32_t take_step(Folder *folder, uint32_t from, uint32_t label) {
    uint64_t key = (uint64_t)(label + 1) << GROUP_BITS | from;
    Step *cached = &folder->cache[key * UINT64_C(0x9e3779b97f4a7c15) >> 52];
    if (G_LIKELY(cached->key == key))
        return cached->group;
    uint32_t to = GPOINTER_TO_UINT(g_hash_table_lookup(folder->steps, as_key(key)));
    if (!to) {
        const Group *group = group_at(folder->groups, from);
        to = find_on_path(folder, from, label);
        if (!to && group->depth < MAX_RETAINER_DEPTH)
            to = add_group(folder, from, label, NO_LABEL);
        else if (!to) // the deepest groups stand side by side
            to = take_step(folder, group->parent, label);
        if (g_hash_table_size(folder->steps) < MAX_REMEMBERED_STEPS)
            g_hash_table_insert(folder->steps, as_key(key), as_key(to));
    }
    *cached = (Step){key, to};
    return to;
}

static uint32_t shared_group(Folder *folder, uint32_t first, uint32_t second) {
    void *key = as_key((uint64_t)MIN(first, second) << LABEL_BITS | MAX(first, second));
    uint32_t group = GPOINTER_TO_UINT(g_hash_table_lookup(folder->shared, key));
    if (!group && (group = add_group(folder, 0, first, second)))
        g_hash_table_insert(folder->shared, key, as_key(group));
    return group;
}

static KindFacts *gather_facts(const HeapLabels *labels) {
    KindFacts *facts = g_new0(KindFacts, labels->kinds->all->len + 1);
    FOR_EACH (const HeapKind *, kind, labels->kinds->all) {
        uint32_t label = heap_labels_of_kind(labels, kind->index)->label;
        bool has_size = kind->objects > 0 && kind->info.words > 0;
        facts[kind->index] = (KindFacts){
            label == NO_LABEL ? CAF_LABEL | kind->index : label,
            has_size ? (uint32_t)(kind->words / kind->objects * WORD) : 0, kind_is_object(kind),
            label != NO_LABEL && heap_labels_at(labels, label)->is_transparent};
    }
    return facts;
}

// Once a node is done, its `parent` is the group that its children start from.
static void fold_nodes(Folder *folder, const HeapGraph *graph) {
    g_autofree KindFacts *facts = gather_facts(folder->labels);
    HeapNode *nodes = heap_graph_nodes(graph);
    const uint64_t *sizes = graph->sizes.data;
    for (uint32_t i = 1; i < graph->node_count; i++) {
        const KindFacts *kind = &facts[nodes[i].kind];
        uint32_t parent = nodes[i].parent;
        uint32_t from =
            parent & SHARED_BY_ROOTS
                ? shared_group(folder, facts[nodes[heap_graph_first_root(graph, i)].kind].label,
                               facts[nodes[parent & ~SHARED_BY_ROOTS].kind].label)
                : nodes[parent].parent;
        uint32_t to =
            kind->is_transparent && !kind->is_object ? from : take_step(folder, from, kind->label);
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
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    folder->labels = labels;
    folder->groups = g_array_new(false, true, sizeof(Group));
    folder->steps = steps;
    folder->shared = shared;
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

static Retainer *child_with(Retainer *parent, uint32_t label) {
    FOR_EACH (Retainer *, child, parent->children) {
        if (child->label == label)
            return child;
    }
    g_ptr_array_add(parent->children, retainer_create(label));
    return parent->children->pdata[parent->children->len - 1];
}

static uint32_t final_label(HeapLabels *labels, uint32_t label) {
    return label < CAF_LABEL
               ? label
               : heap_labels_name_caf(labels, heap_kinds_at(labels->kinds, label - CAF_LABEL));
}

// The two roots are put in a fixed order, so that the name is the same in the next census.
static uint32_t label_of_group(HeapLabels *labels, const Group *group) {
    uint32_t label = final_label(labels, group->label);
    if (group->other_root == NO_LABEL)
        return label;
    uint32_t other = final_label(labels, group->other_root);
    Text first = heap_labels_at(labels, label)->frame.name;
    Text second = heap_labels_at(labels, other)->frame.name;
    bool is_in_order = strcmp(first, second) < 0;
    g_autofree char *name =
        first == second ? g_strdup_printf("[shared: %s, and others]", first)
                        : g_strdup_printf("[shared: %s, and %s]", is_in_order ? first : second,
                                          is_in_order ? second : first);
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
        Retainer *rest = child_with(top->retainer, other);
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
                : child_with(parent, is_small ? other : label_of_group(labels, group));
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
