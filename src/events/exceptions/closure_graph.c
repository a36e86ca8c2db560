#include "events/exceptions/closure_graph.h"

#include "base/text.h"
#include "rts/closure_names.h"
#include "rts/closure_reader.h"

#define LONGEST_PROCEDURE 4000
// A jump that goes further leaves the procedure.
#define LONGEST_JUMP (16 * KIB)

struct ClosureGraph {
    ImageCache *images;
    CodeMap *map;
    RtsLayout layout;
    StaticData *data;
    GHashTable *constructors; // names, by code
    GHashTable *mentions;     // by code
};

ClosureGraph *closure_graph_create(ImageCache *images, CodeMap *map, RtsLayout layout) {
    ClosureGraph *graph = g_new(ClosureGraph, 1);
    *graph = (ClosureGraph){images,
                            code_map_ref(map),
                            layout,
                            static_data_create(map),
                            g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return graph;
}

void closure_graph_destroy(ClosureGraph *graph) {
    if (!graph)
        return;
    g_hash_table_unref(graph->mentions);
    g_hash_table_unref(graph->constructors);
    static_data_destroy(graph->data);
    code_map_unref(graph->map);
    g_free(graph);
}

const CodeMap *closure_graph_map(const ClosureGraph *graph) {
    return graph->map;
}

StaticData *closure_graph_data(const ClosureGraph *graph) {
    return graph->data;
}

static const char *constructor_name(ClosureGraph *graph, uint64_t code) {
    char *name = g_hash_table_lookup(graph->constructors, as_key(code));
    if (name)
        return name;
    Memory files = static_data_memory(graph->data);
    g_autofree char *whole = closure_constructor_name(&files, &graph->layout, code);
    const char *dot = strrchr(or_empty(whole), '.');
    name = g_strdup(dot ? dot + 1 : "");
    g_hash_table_insert(graph->constructors, as_key(code), name);
    return name;
}

typedef struct {
    StaticData *data;
    const Memory *heap;
} Closures;

// A word is from the heap, or else is a static closure's pointer. Anything larger is an info table.
static bool read_closures(void *context, uint64_t address, void *out, size_t size) {
    const Closures *closures = context;
    Memory files = static_data_memory(closures->data);
    if (size != WORD)
        return static_data_is_code(closures->data, address + size) &&
               memory_read(&files, address, out, size);
    if (!memory_read(closures->heap, address, out, size))
        memcpy(out, &(uint64_t){static_data_pointer(closures->data, address)}, size);
    return true;
}

GraphObject closure_graph_object(ClosureGraph *graph, const Memory *heap, uint64_t address) {
    Memory memory = {read_closures, &(Closures){graph->data, heap}};
    Memory files = static_data_memory(graph->data);
    address = closure_follow(&(ClosureReader){&graph->layout, &memory}, address);
    uint64_t code = closure_code(&memory, address);
    ClosureInfo info;
    if (!static_data_is_code(graph->data, code) ||
        !closure_info_read(&files, &graph->layout, code, &info))
        return (GraphObject){.constructor = ""};
    GraphObject object = {
        code, info.type, type_is_constructor(info.type) ? constructor_name(graph, code) : "",
        address + WORD + graph->layout.header_extra, MIN(info.pointers, MAX_OBJECT_FIELDS)};
    for (size_t i = 0; i < object.field_count; i++)
        object.fields[i] =
            untag(memory_field(&memory, address + (info.first_pointer + i) * WORD, WORD));
    closure_info_clear(&info);
    return object;
}

static bool is_in_runtime(const ClosureGraph *graph, uint64_t code) {
    uint64_t linked;
    const Image *image = image_cache_resolve(graph->images, graph->map, code, &linked);
    return !image || !image->index || code_index_in_runtime(image->index, linked, true);
}

typedef struct {
    ClosureGraph *graph;
    GArray *blocks; // where the procedure's own code starts; it grows as it is read
    GArray *mentions;
} CodeScan;

static void note_address(const CodeScan *scan, uint64_t from, uint64_t address, bool is_jump) {
    StaticData *data = scan->graph->data;
    if (!static_data_is_code(data, address)) {
        address = untag(address);
        if (static_data_is_code(data, static_data_pointer(data, address)))
            g_array_append_val(scan->mentions, address);
        return;
    }
    Memory files = static_data_memory(data);
    bool is_near = address - from + LONGEST_JUMP < 2 * LONGEST_JUMP;
    if (static_data_is_entry(data, address) || (is_jump && !is_near)) {
        if (!type_is_constructor(info_type(&files, address)) || is_jump)
            g_array_append_val(scan->mentions, address);
    } else if (is_near && (is_jump || info_frame_shape(&files, address).type)) {
        g_array_append_val(scan->blocks, address);
    }
}

static void note_instruction(const CodeScan *scan, const Instruction *instruction) {
    bool is_jump = instruction_branches(instruction) && instruction->kind != INSTRUCTION_CALL;
    if (instruction->target && is_jump)
        note_address(scan, instruction->address, instruction->target, true);
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const AddressOperand *operand = &instruction->operands[i];
        // Code that is linked dynamically loads addresses from a table.
        if (operand->use == ADDRESS_LOADED && !operand->is_absolute)
            note_address(scan, instruction->address,
                         static_data_pointer(scan->graph->data, operand->address), is_jump);
        else if (operand->use == ADDRESS_TAKEN)
            note_address(scan, instruction->address, operand->address, false);
    }
}

const GArray *closure_graph_mentions(ClosureGraph *graph, uint64_t code) {
    GArray *mentions = g_hash_table_lookup(graph->mentions, as_key(code));
    if (mentions)
        return mentions;
    mentions = g_array_new(false, false, sizeof(uint64_t));
    g_hash_table_insert(graph->mentions, as_key(code), mentions);
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    CodeScan scan = {graph, blocks, mentions};
    g_array_append_val(blocks, code);
    for (guint i = 0; i < blocks->len; i++) {
        uint64_t at = g_array_index(blocks, uint64_t, i);
        if (is_in_runtime(graph, at))
            continue;
        Instruction instruction;
        while (g_hash_table_size(seen) < LONGEST_PROCEDURE && g_hash_table_add(seen, as_key(at)) &&
               static_data_instruction(graph->data, at, &instruction)) {
            note_instruction(&scan, &instruction);
            if (!instruction_falls_through(&instruction))
                break;
            at = instruction_end(&instruction);
        }
    }
    return mentions;
}
