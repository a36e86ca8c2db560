// What is thrown is a SomeException (GHC.Exception.Type), whose first field is the dictionary of
// the Exception class for the value's type. A dictionary's first field is its Typeable superclass,
// a TypeRep (Data.Typeable.Internal), which leads to a TyCon with the type's name as a string.
// Constructors' names and these strings are all in a stripped program.
//
// The difficulty is that both are mostly thunks. `throw e` raises `toException e` unevaluated, and
// a handler for SomeException never forces it. But a thunk must get the dictionary from somewhere:
// from its free variables, from its code, or from code that this calls. So we search all of those,
// breadth first, and take the nearest dictionary. Others lie further off, in the code that computes
// the exception's fields, which may throw too. If two are equally near, the type is unknown.
#include "events/exceptions/exception_type.h"

#define MAX_DISTANCE 8
#define MAX_VISITED 400
#define LONGEST_TYPE_NAME 200
// TyCon's pointers are its module, its name and its kind.
#define TYCON_NAME 1

typedef struct {
    ClosureGraph *graph;
    const Memory *heap;
    GHashTable *visited;
    GArray *next;        // the addresses at the next distance
    const char *type;    // found at this distance
    const char *wrapper; // the innermost that has been passed
    bool is_unsure;
} Search;

static GraphObject object_at(const Search *search, uint64_t address) {
    return closure_graph_object(search->graph, search->heap, address);
}

static bool is_named(const GraphObject *object, const char *constructor) {
    return strcmp(object->constructor, constructor) == 0;
}

static bool holds_type_name(const GraphObject *object) {
    return is_named(object, "TyCon") || is_named(object, "TrNameS");
}

// A TypeRep's thunk mentions its TyCon, or only the name if the call was unboxed. That of an
// applied type mentions two TypeReps, and GHC loads the first argument, the applied one, last.
static uint64_t type_in_thunk(const Search *search, const GraphObject *thunk) {
    const GArray *mentions = closure_graph_mentions(search->graph, thunk->code);
    uint64_t applied = 0;
    for (guint i = 0; i < mentions->len; i++) {
        uint64_t address = g_array_index(mentions, uint64_t, i);
        GraphObject mentioned = object_at(search, address);
        if (holds_type_name(&mentioned))
            return address;
        if (mentioned.type == TYPE_THUNK_STATIC || is_named(&mentioned, "TrTyCon"))
            applied = address;
    }
    return applied;
}

static const char *type_name(const Search *search, uint64_t representation) {
    StaticData *data = closure_graph_data(search->graph);
    for (int i = 0; i < MAX_DISTANCE; i++) {
        GraphObject object = object_at(search, representation);
        if (is_named(&object, "TrNameS")) {
            const char *name =
                static_data_string(data, static_data_pointer(data, object.first_field));
            return name && *name && strlen(name) < LONGEST_TYPE_NAME ? g_intern_string(name) : NULL;
        }
        if (is_named(&object, "TyCon"))
            representation = object.fields[TYCON_NAME];
        else if (is_named(&object, "TrTyCon") || is_named(&object, "TrApp"))
            representation = object.fields[0];
        else if (type_is_thunk(object.type))
            representation = type_in_thunk(search, &object);
        else
            break;
    }
    return NULL;
}

// By convention the inner nodes of a hierarchy of exceptions are named like SomeAsyncException.
static bool is_wrapper(const char *type) {
    return (g_str_has_prefix(type, "Some") && g_ascii_isupper(type[strlen("Some")])) ||
           strcmp(type, "NoBacktrace") == 0 || strcmp(type, "ExceptionWithContext") == 0;
}

static bool is_dictionary(const GraphObject *object) {
    return is_named(object, "C:Exception");
}

static void note_dictionary(Search *search, const GraphObject *dictionary) {
    const char *type = type_name(search, dictionary->fields[0]);
    if (type && is_wrapper(type)) {
        search->wrapper = strcmp(type, "SomeException") == 0 ? search->wrapper : type;
        return;
    }
    search->is_unsure |= !type || (search->type && search->type != type);
    search->type = type;
}

static void enqueue(Search *search, uint64_t address) {
    if (address && g_hash_table_size(search->visited) < MAX_VISITED &&
        g_hash_table_add(search->visited, as_key(address)))
        g_array_append_val(search->next, address);
}

static void enqueue_mentions(Search *search, uint64_t code) {
    const GArray *mentions = closure_graph_mentions(search->graph, code);
    for (guint i = 0; i < mentions->len; i++)
        enqueue(search, g_array_index(mentions, uint64_t, i));
}

static void visit(Search *search, uint64_t address) {
    if (static_data_is_code(closure_graph_data(search->graph), address)) {
        enqueue_mentions(search, address);
        return;
    }
    GraphObject object = object_at(search, address);
    if (is_dictionary(&object)) {
        note_dictionary(search, &object);
        return;
    }
    // The fields of other constructors are the exception's own, such as the one that caused it.
    if (type_is_constructor(object.type) && !is_wrapper(object.constructor))
        return;
    for (size_t i = 0; i < object.field_count && object.type != TYPE_FUN_STATIC; i++)
        enqueue(search, object.fields[i]);
    if (type_is_thunk(object.type) || type_is_function(object.type))
        enqueue_mentions(search, object.code);
}

const char *exception_type(ClosureGraph *graph, const Memory *heap, uint64_t exception) {
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) queue = g_array_new(false, false, sizeof(uint64_t));
    Search search = {graph, heap, visited, queue};
    enqueue(&search, untag(exception));
    guint done = 0;
    for (int distance = 0; distance < MAX_DISTANCE && !search.type && !search.is_unsure;
         distance++) {
        for (guint end = queue->len; done < end; done++)
            visit(&search, g_array_index(queue, uint64_t, done));
    }
    if (search.is_unsure)
        return NULL;
    return search.type ? search.type : search.wrapper;
}
