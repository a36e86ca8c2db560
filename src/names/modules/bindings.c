// Only its own module can refer to a private function. So the module is made into a graph, whose
// nodes are its bindings and its static constructors, and each name is passed along the edges until
// it meets another name. The names that arrive at a private function are its users.
//
// Code refers to a function by its entry, or by its static closure, whose first word is that entry.
// SRTs (the lists that keep CAFs alive) are left out: GHC shares them between functions, so they
// would add users that are none.
#include "names/modules/bindings.h"

#include "names/modules/binding_tags.h"
#include "names/modules/dictionaries.h"
#include "names/sources/symbol_names.h"
#include "rts/info_table.h"

#define MAX_FIELDS 256
#define MAX_CONSTRUCTORS 200000

// The code of a procedure, and the binding that it belongs to.
typedef struct {
    Extent code;
    uint64_t entry;
    uint32_t binding;
} Stretch;

struct Bindings {
    GArray *stretches;
    GArray *bindings;
    GStringChunk *names;
};

typedef struct {
    uint64_t closure; // 0 for a procedure, whose node has its index in the table
    const char *name;
    bool is_method; // named by its place in a dictionary
    const char *users[MAX_USERS];
    uint8_t user_count;  // MAX_USERS + 1 once there are too many
    uint32_t first_edge; // its list in `edges`, counted from 1
} Node;

typedef struct {
    uint32_t to;
    uint32_t next;
} Edge;

typedef struct {
    const BindingsQuery *query;
    const ProcedureTable *table;
    GStringChunk *names;
    GArray *nodes;
    GArray *edges;
    GHashTable *constructors; // nodes by address
} Graph;

static Node *node_at(const Graph *graph, uint32_t index) {
    return &g_array_index(graph->nodes, Node, index);
}

static bool is_data(const Binary *binary, uint64_t address) {
    const Segment *segment = binary_segment_at(binary, address);
    return segment && segment->writable;
}

// A constructor, or the indirection that stands for an alias. With shared libraries its table
// may be in another file, and only the table's symbol is known.
static bool has_fields(const BindingsQuery *query, uint64_t closure, uint64_t info) {
    const char *import = info ? NULL : pointers_import(query->pointers, closure);
    if (import)
        return g_str_has_suffix(import, "_con_info") || g_str_has_prefix(import, "stg_IND_STATIC");
    Memory memory = binary_memory(query->index->binary);
    uint32_t type = binary_is_code(query->index->binary, info) ? info_type(&memory, info) : 0;
    return type_is_constructor(type) || type == TYPE_IND_STATIC;
}

static uint32_t binding_entered_at(const Graph *graph, uint64_t address) {
    uint32_t index = procedure_entered_at(graph->table, address);
    const Procedure *procedure = index == NO_PROCEDURE ? NULL : procedure_at(graph->table, index);
    return procedure && procedure->type >= TYPE_FUN ? procedure->top_level : NO_PROCEDURE;
}

// The node that an address in code or data stands for, made if need be; or NO_PROCEDURE.
static uint32_t node_for(Graph *graph, uint64_t address) {
    const BindingsQuery *query = graph->query;
    if (!is_data(query->index->binary, address))
        return binding_entered_at(graph, address);
    uint64_t closure = untag(address);
    uint64_t info = pointers_read(query->pointers, closure);
    uint32_t index = binding_entered_at(graph, info);
    if (index != NO_PROCEDURE || !has_fields(query, closure, info))
        return index;
    void *known;
    if (g_hash_table_lookup_extended(graph->constructors, as_key(closure), NULL, &known))
        return GPOINTER_TO_UINT(known);
    if (g_hash_table_size(graph->constructors) >= MAX_CONSTRUCTORS)
        return NO_PROCEDURE;
    g_hash_table_insert(graph->constructors, as_key(closure), as_key(graph->nodes->len));
    g_array_append_vals(graph->nodes, &(Node){closure}, 1);
    return graph->nodes->len - 1;
}

static void add_edge(Graph *graph, uint32_t from, uint64_t address) {
    uint32_t to = node_for(graph, address);
    if (to == NO_PROCEDURE || to == from)
        return;
    g_array_append_vals(graph->edges, (&(Edge){to, node_at(graph, from)->first_edge}), 1);
    node_at(graph, from)->first_edge = graph->edges->len;
}

// Pointers come first among the fields, and the next closure starts with a pointer to code.
static void add_field_edges(Graph *graph, uint32_t node) {
    const BindingsQuery *query = graph->query;
    uint64_t field = node_at(graph, node)->closure + WORD +
                     (code_index_is_profiled(query->index) ? PROFILING_HEADER_BYTES : 0);
    for (size_t i = 0; i < MAX_FIELDS; i++, field += WORD) {
        uint64_t value = pointers_read(query->pointers, field);
        if (is_data(query->index->binary, value))
            add_edge(graph, node, value);
        else if (value ||
                 !g_str_has_suffix(or_empty(pointers_import(query->pointers, field)), "_closure"))
            return;
    }
}

static void name_node(Graph *graph, uint32_t node, const GArray *symbols, const Symbol *symbol) {
    if (!symbol || node == NO_PROCEDURE || node_at(graph, node)->name)
        return;
    g_autofree char *name =
        symbol_binding(symbols, graph->query->index->binary, symbol, graph->query->module);
    node_at(graph, node)->name = name ? g_string_chunk_insert_const(graph->names, name) : NULL;
}

static void name_method(void *context, uint64_t closure, const char *name) {
    Graph *graph = context;
    uint32_t index = node_for(graph, closure);
    Node *node = index < graph->table->procedures->len ? node_at(graph, index) : NULL;
    if (node && !node->name) {
        node->name = g_string_chunk_insert_const(graph->names, name);
        node->is_method = true;
    }
}

static void build(Graph *graph) {
    const BindingsQuery *query = graph->query;
    guint count = graph->table->procedures->len;
    g_array_set_size(graph->nodes, count);
    for (uint32_t i = 0; i < count; i++) {
        const Procedure *procedure = procedure_at(graph->table, i);
        if (procedure->top_level == i)
            name_node(graph, i, query->symbols,
                      symbol_of_procedure(query->symbols, query->index, procedure->entry));
        for (uint32_t j = 0; j < procedure->target_count; j++)
            add_edge(graph, procedure->top_level, procedure_targets(graph->table, procedure)[j]);
    }
    for (guint i = 0; i < query->closures->len; i++) {
        const Symbol *closure = &g_array_index(query->closures, Symbol, i);
        name_node(graph, node_for(graph, closure->address), NULL, closure);
    }
    dictionaries_name_methods(query, name_method, graph);
    for (uint32_t i = count; i < graph->nodes->len; i++)
        add_field_edges(graph, i);
}

// Returns whether that changed anything. Equal names are equal pointers.
static bool add_user(Node *node, const char *user) {
    if (node->user_count > MAX_USERS)
        return false;
    for (size_t i = 0; i < node->user_count; i++) {
        if (node->users[i] == user)
            return false;
    }
    if (node->user_count < MAX_USERS)
        node->users[node->user_count] = user;
    node->user_count++;
    return true;
}

// A node that has too many users stops a name. What lies beyond it has had those users too.
static void spread_names(const Graph *graph) {
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t root = 0; root < graph->nodes->len; root++) {
        const char *name = node_at(graph, root)->name;
        g_array_append_vals(g_array_set_size(pending, 0), &root, name ? 1 : 0);
        for (guint i = 0; i < pending->len; i++) {
            for (uint32_t at = node_at(graph, g_array_index(pending, uint32_t, i))->first_edge;
                 at;) {
                Edge edge = g_array_index(graph->edges, Edge, at - 1);
                if (!node_at(graph, edge.to)->name && add_user(node_at(graph, edge.to), name))
                    g_array_append_val(pending, edge.to);
                at = edge.next;
            }
        }
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Binding binding_of(const Node *node, uint64_t entry, uint16_t tag) {
    Binding binding = {entry, node->is_method ? node->name : NULL, tag,
                       node->name || node->user_count > 0,
                       node->user_count > MAX_USERS ? 0 : node->user_count};
    memcpy(binding.users, node->users, sizeof binding.users);
    qsort(binding.users, binding.user_count, sizeof *binding.users, compare_names);
    return binding;
}

static void keep_results(const Graph *graph, Bindings *bindings) {
    const ProcedureTable *table = graph->table;
    g_autofree uint16_t *tags = binding_tags(graph->query->index->binary, table);
    g_autofree uint32_t *numbers = g_new(uint32_t, table->procedures->len);
    for (uint32_t i = 0; i < table->procedures->len; i++) {
        if (procedure_at(table, i)->top_level != i)
            continue;
        numbers[i] = bindings->bindings->len;
        Binding binding = binding_of(node_at(graph, i), procedure_at(table, i)->entry, tags[i]);
        g_array_append_val(bindings->bindings, binding);
    }
    for (uint32_t i = 0; i < table->procedures->len; i++) {
        const Procedure *procedure = procedure_at(table, i);
        Stretch stretch = {
            {procedure->start, procedure->end}, procedure->entry, numbers[procedure->top_level]};
        g_array_append_val(bindings->stretches, stretch);
    }
}

Bindings *bindings_find(const BindingsQuery *query) {
    g_auto(ProcedureTable) table = procedure_table_read(query->index, query->code);
    Bindings *bindings = g_new(Bindings, 1);
    *bindings = (Bindings){g_array_new(false, false, sizeof(Stretch)),
                           g_array_new(false, false, sizeof(Binding)), g_string_chunk_new(KIB)};
    g_autoptr(GArray) nodes = g_array_new(false, true, sizeof(Node));
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(Edge));
    g_autoptr(GHashTable) constructors = g_hash_table_new(NULL, NULL);
    Graph graph = {query, &table, bindings->names, nodes, edges, constructors};
    build(&graph);
    spread_names(&graph);
    keep_results(&graph, bindings);
    return bindings;
}

void bindings_destroy(Bindings *bindings) {
    if (!bindings)
        return;
    g_array_unref(bindings->stretches);
    g_array_unref(bindings->bindings);
    g_string_chunk_free(bindings->names);
    g_free(bindings);
}

const Binding *bindings_holding(const Bindings *bindings, uint64_t address, uint64_t *procedure) {
    size_t below = count_at_or_below(bindings->stretches, address);
    const Stretch *stretch = below ? &g_array_index(bindings->stretches, Stretch, below - 1) : NULL;
    if (!stretch || address >= stretch->code.end)
        return NULL;
    *procedure = stretch->entry;
    return &g_array_index(bindings->bindings, Binding, stretch->binding);
}

const GArray *bindings_all(const Bindings *bindings) {
    return bindings->bindings;
}
