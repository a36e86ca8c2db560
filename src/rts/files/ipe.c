// Each module registers one node from an .init_array function. A node's layout depends on the
// release, and nothing in it says which it has, so each is tried until one validates.
//
//   9.2 - 9.4.2   a NULL-terminated array of pointers to entries; an entry is eight pointers
//   9.4.3 - 9.6   next, strings, count, then entries inline: an address and offsets into strings
//   9.8 on        next, compressed, count, tables, entries, entries_size, strings, strings_size;
//                 from 9.10 the unit and module follow, and entries lose their module
//   after 9.14    a node id after `next`; entries and strings each lie behind a magic word
#include "rts/files/ipe.h"

#include "base/text.h"
#include "binary/instructions.h"
#include "binary/pointers.h"
#include "rts/info_table.h"

#include <zstd.h>

#define SECTION_MAGIC UINT64_C(0x4950450049504500)
#define MAX_DECOMPRESSED_BYTES (1024 * MIB)
#define LARGEST_COMPRESSION_RATIO 64
#define MAX_ENTRIES (32 * MIB)
#define MAX_INITIALIZER_INSTRUCTIONS 12

typedef enum {
    LAYOUT_POINTERS,
    LAYOUT_INLINE_9_4,
    LAYOUT_INLINE_9_6,
    LAYOUT_SPLIT_9_8,
    LAYOUT_SPLIT_9_10_1,
    LAYOUT_SPLIT_9_10_2,
} Layout;

// Where an entry keeps each field, counted in 32-bit words after any inline address.
typedef struct {
    size_t stride;
    size_t address_bytes;
    int module; // -1: in the node
    int file;
    int span; // -1: `file` reads "file:span"
} EntryFormat;

enum { FIELD_NAME, FIELD_TYPE, FIELD_HASKELL_TYPE, FIELD_LABEL };

static const EntryFormat formats[] = {
    [LAYOUT_POINTERS] = {WORD, 0, 4, 5, -1},   [LAYOUT_INLINE_9_4] = {32, WORD, 4, 5, -1},
    [LAYOUT_INLINE_9_6] = {40, WORD, 4, 5, 6}, [LAYOUT_SPLIT_9_8] = {32, 0, 4, 5, 6},
    [LAYOUT_SPLIT_9_10_1] = {24, 0, -1, 4, 5}, [LAYOUT_SPLIT_9_10_2] = {24, 0, -1, 4, 5},
};

typedef struct {
    Layout layout;
    uint64_t count;
    uint64_t addresses; // of the first code address; for LAYOUT_POINTERS, of the array
    Bytes entries;
    Bytes strings;
    uint32_t unit;
    uint32_t module;
} Node;

typedef struct {
    uint64_t code;
    uint32_t node;
    uint32_t index;
} Slot;

struct IpeMap {
    const Binary *binary;
    Pointers *pointers;
    GArray *nodes;
    GArray *slots;
    GHashTable *modules;
    GPtrArray *decompressed;
    size_t unpacking_budget; // in bytes
    size_t entry_budget; // for each one looked at, since a file can register a long node many times
};

static uint64_t word_at(const IpeMap *map, uint64_t address) {
    return pointers_read(map->pointers, address);
}

static uint64_t code_of(const IpeMap *map, const Node *node, uint64_t index) {
    const EntryFormat *format = &formats[node->layout];
    uint64_t word =
        word_at(map, node->addresses + index * (format->address_bytes ? format->stride : WORD));
    return node->layout == LAYOUT_POINTERS ? word_at(map, word) : word;
}

static uint32_t number_field(const Node *node, uint64_t index, int field) {
    const EntryFormat *format = &formats[node->layout];
    return load_u32(node->entries.data + index * format->stride + format->address_bytes +
                    (size_t)field * sizeof(uint32_t));
}

static const char *node_string(const Node *node, uint32_t offset) {
    Cursor cursor = cursor_over(node->strings);
    cursor_bytes(&cursor, offset);
    const char *string = cursor_string(&cursor);
    return cursor.failed ? NULL : string;
}

// NULL if it is out of bounds.
static const char *string_field(const IpeMap *map, const Node *node, uint64_t index, int field) {
    if (node->layout != LAYOUT_POINTERS)
        return node_string(node, field < 0 ? node->module : number_field(node, index, field));
    uint64_t entry = word_at(map, node->addresses + index * WORD);
    return binary_string_at(map->binary, word_at(map, entry + (uint64_t)(field + 1) * WORD));
}

static bool is_number(const char *string) {
    return string && *string && string[strspn(string, "0123456789")] == '\0';
}

static bool is_span(const char *string) {
    return string && (*string == '\0' || *string == '(' || g_ascii_isdigit(*string));
}

static bool entry_is_valid(const IpeMap *map, const Node *node, uint64_t index) {
    uint64_t code = code_of(map, node, index);
    if (!binary_is_code(map->binary, code))
        return false;
    if (node->layout == LAYOUT_SPLIT_9_10_2) {
        Memory memory = binary_memory(map->binary);
        uint32_t type = number_field(node, index, FIELD_TYPE);
        return type == TYPE_STACK || type == info_type(&memory, code);
    }
    return is_number(string_field(map, node, index, FIELD_TYPE)) &&
           (node->layout != LAYOUT_INLINE_9_6 ||
            is_span(string_field(map, node, index, formats[node->layout].span)));
}

// The first entries settle the layout. A later one that is no code is skipped when indexing.
static bool accept_as(IpeMap *map, Node node, Layout layout) {
    node.layout = layout;
    if (node.count == 0 || node.count > map->entry_budget ||
        (layout != LAYOUT_POINTERS && node.entries.size / formats[layout].stride < node.count))
        return false;
    for (uint64_t i = 0; i < MIN(node.count, 4); i++) {
        if (!entry_is_valid(map, &node, i))
            return false;
    }
    map->entry_budget -= node.count;
    for (uint32_t i = 0; i < node.count; i++) {
        Slot slot = {code_of(map, &node, i), map->nodes->len, i};
        if (binary_is_code(map->binary, slot.code))
            g_array_append_val(map->slots, slot);
    }
    g_array_append_val(map->nodes, node);
    const char *module = string_field(map, &node, 0, formats[layout].module);
    if (module)
        g_hash_table_add(map->modules, (char *)module);
    return true;
}

static bool read_pointer_node(IpeMap *map, uint64_t address) {
    Node node = {.addresses = address};
    for (; map->entry_budget > 0 && word_at(map, address + node.count * WORD); map->entry_budget--)
        node.count++;
    return accept_as(map, node, LAYOUT_POINTERS);
}

static bool read_inline_node(IpeMap *map, uint64_t address) {
    Node node = {
        .strings = binary_from(map->binary, word_at(map, address + 8)),
        .count = word_at(map, address + 16),
        .addresses = address + 24,
        .entries = binary_from(map->binary, address + 24),
    };
    return accept_as(map, node, LAYOUT_INLINE_9_6) || accept_as(map, node, LAYOUT_INLINE_9_4);
}

// `field` holds the block's address, and the word after it the size when uncompressed.
static Bytes read_block(IpeMap *map, uint64_t field, bool compressed, bool has_magic) {
    Cursor stored = cursor_over(binary_from(map->binary, word_at(map, field)));
    uint64_t size = word_at(map, field + WORD);
    if (has_magic && GUINT64_SWAP_LE_BE(cursor_big_endian(&stored, WORD)) != SECTION_MAGIC)
        return (Bytes){0};
    if (!compressed)
        return cursor_bytes(&stored, size);

    // A block is charged even if it fails, or a file of bad nodes could cost the budget for each.
    if (size > map->unpacking_budget)
        return (Bytes){0};
    map->unpacking_budget -= size;
    size_t searched = MIN(stored.remaining, ZSTD_compressBound(size));
    size_t stored_size = ZSTD_findFrameCompressedSize(stored.at, searched);
    g_autofree uint8_t *block = ZSTD_isError(stored_size) ? NULL : g_try_malloc(size);
    if (!block || ZSTD_decompress(block, size, stored.at, stored_size) != size)
        return (Bytes){0};
    g_ptr_array_add(map->decompressed, block);
    return (Bytes){g_steal_pointer(&block), size};
}

// `fields` is the address of the `compressed` flag.
static bool read_split_node(IpeMap *map, uint64_t fields, bool has_magic) {
    uint64_t compressed = word_at(map, fields);
    uint64_t names = word_at(map, fields + 56);
    Node node = {.count = word_at(map, fields + 8),
                 .addresses = word_at(map, fields + 16),
                 .unit = (uint32_t)names,
                 .module = (uint32_t)(names >> 32)};
    uint64_t stride = node.count ? word_at(map, fields + 32) / node.count : 0;
    if (compressed > 1 || (stride != 24 && stride != 32))
        return false;
    node.entries = read_block(map, fields + 24, compressed, has_magic);
    node.strings = read_block(map, fields + 40, compressed, has_magic);
    if (stride == 32)
        return accept_as(map, node, LAYOUT_SPLIT_9_8);
    return accept_as(map, node, LAYOUT_SPLIT_9_10_1) || accept_as(map, node, LAYOUT_SPLIT_9_10_2);
}

static bool read_node(IpeMap *map, uint64_t address) {
    const Segment *segment = binary_segment_at(map->binary, address);
    if (!segment || !segment->writable)
        return false;
    if (word_at(map, address) != 0)
        return read_pointer_node(map, address);
    return read_split_node(map, address + 8, false) || read_split_node(map, address + 16, true) ||
           read_inline_node(map, address);
}

// The node is the argument of the function's first call: named directly, or through the GOT.
static void read_registered_node(IpeMap *map, uint64_t initializer) {
    for (int i = 0; i < MAX_INITIALIZER_INSTRUCTIONS; i++) {
        Instruction instruction;
        if (!instruction_at(map->binary, initializer, &instruction) ||
            instruction_branches(&instruction))
            return;
        initializer += instruction.size;
        AddressOperand source = instruction.operands[0];
        if (instruction.operand_count > 0 &&
            read_node(map,
                      source.use == ADDRESS_LOADED ? word_at(map, source.address) : source.address))
            return;
    }
}

IpeMap *ipe_map_read(const Binary *binary) {
    IpeMap *map = g_new(IpeMap, 1);
    *map = (IpeMap){
        .binary = binary,
        .pointers = pointers_create(binary),
        .nodes = g_array_new(false, false, sizeof(Node)),
        .slots = g_array_new(false, false, sizeof(Slot)),
        .modules = g_hash_table_new(g_str_hash, g_str_equal),
        .decompressed = g_ptr_array_new_with_free_func(g_free),
        .unpacking_budget = MIN(MAX_DECOMPRESSED_BYTES,
                                MIB + LARGEST_COMPRESSION_RATIO * binary_contents(binary).size),
        // A real entry takes several words of the file.
        .entry_budget = MIN(MAX_ENTRIES, binary_contents(binary).size / WORD),
    };
    Section initializers = binary_section(binary, ".init_array");
    for (size_t at = 0; at + WORD <= initializers.bytes.size; at += WORD)
        read_registered_node(map, word_at(map, initializers.address + at));
    g_array_sort(map->slots, compare_leading_key);
    if (map->slots->len == 0)
        g_clear_pointer(&map->pointers, pointers_destroy);
    binary_release_pages(binary);
    return map;
}

void ipe_map_destroy(IpeMap *map) {
    if (!map)
        return;
    pointers_destroy(map->pointers);
    g_array_unref(map->nodes);
    g_array_unref(map->slots);
    g_hash_table_unref(map->modules);
    g_ptr_array_unref(map->decompressed);
    g_free(map);
}

size_t ipe_map_size(const IpeMap *map) {
    return map->slots->len;
}

size_t ipe_map_module_count(const IpeMap *map) {
    return map->nodes->len;
}

bool ipe_map_has_module(const IpeMap *map, const char *module) {
    return g_hash_table_contains(map->modules, module);
}

// The span starts after the first colon that a digit or a parenthesis follows.
static void split_source_location(const char *location, IpeEntry *entry) {
    const char *colon = strchrnul(location, ':');
    while (*colon && !is_span(colon + 1))
        colon = strchrnul(colon + 1, ':');
    entry->file = (Bytes){(const uint8_t *)location, (size_t)(colon - location)};
    entry->span = *colon ? colon + 1 : "";
}

IpeEntry ipe_map_entry(const IpeMap *map, size_t index) {
    Slot slot = g_array_index(map->slots, Slot, index);
    const Node *node = &g_array_index(map->nodes, Node, slot.node);
    const EntryFormat *format = &formats[node->layout];
#define STRING(field) or_empty(string_field(map, node, slot.index, field))
    IpeEntry entry = {
        .code = slot.code,
        .closure_type = node->layout == LAYOUT_SPLIT_9_10_2
                            ? number_field(node, slot.index, FIELD_TYPE)
                            : (uint32_t)g_ascii_strtoull(STRING(FIELD_TYPE), NULL, 10),
        .table_name = STRING(FIELD_NAME),
        .haskell_type = STRING(FIELD_HASKELL_TYPE),
        .label = STRING(FIELD_LABEL),
        .unit = format->module < 0 ? or_empty(node_string(node, node->unit)) : "",
        .module = STRING(format->module),
    };
    const char *file = STRING(format->file);
    if (format->span < 0) {
        split_source_location(file, &entry);
    } else {
        entry.file = (Bytes){(const uint8_t *)file, strlen(file)};
        entry.span = STRING(format->span);
    }
#undef STRING
    return entry;
}

bool ipe_map_find(const IpeMap *map, uint64_t code, IpeEntry *out) {
    size_t below = count_at_or_below(map->slots, code);
    if (below == 0 || g_array_index(map->slots, Slot, below - 1).code != code)
        return false;
    *out = ipe_map_entry(map, below - 1);
    return true;
}
