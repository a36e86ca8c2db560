#include "names/module_anchors.h"

#include "binary/pointers.h"
#include "rts/info_table.h"

#define POINTER_TAG_BITS 7
#define LONGEST_NAME 512
#define TABLE_BYTES 16
#define IDENTIFIER_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_'"

// The length of the module name that `text` starts with, where `rest` must follow it.
static size_t module_name_length(const char *text, bool is_qualifier) {
    size_t length = 0;
    for (const char *part = text; g_ascii_isupper(*part);) {
        const char *end = part + strspn(part, IDENTIFIER_CHARACTERS);
        if (is_qualifier ? *end == '.' && end[1] : !*end)
            length = (size_t)(end - text);
        if (*end != '.')
            break;
        part = end + 1;
    }
    return length;
}

static size_t unit_length(const char *text) {
    return strspn(text, IDENTIFIER_CHARACTERS "-.+");
}

static const char *short_string_at(const Binary *binary, uint64_t address) {
    Bytes bytes = binary_from(binary, address);
    return bytes.size > 0 && memchr(bytes.data, '\0', MIN(bytes.size, LONGEST_NAME))
               ? (const char *)bytes.data
               : "";
}

static void add(ModuleAnchors *found, uint64_t address, Bytes unit, Bytes module,
                bool is_constructor) {
    g_autofree char *unit_text = g_strndup((const char *)unit.data, unit.size);
    g_autofree char *module_text = g_strndup((const char *)module.data, module.size);
    ModuleAnchor anchor = {address, g_string_chunk_insert_const(found->strings, unit_text),
                           g_string_chunk_insert_const(found->strings, module_text),
                           is_constructor};
    g_array_append_val(found->anchors, anchor);
}

// Below a constructor's table is the distance to "unit:Module.Name". Profiling puts it lower.
static void try_constructor(ModuleAnchors *found, const Binary *binary, uint64_t code) {
    for (uint64_t extra = 0; extra <= PROFILING_HEADER_BYTES; extra += PROFILING_HEADER_BYTES) {
        const uint8_t *field = binary_at(binary, code - TABLE_BYTES - WORD - extra, 4);
        const char *text = field ? short_string_at(binary, code + load_displacement(field)) : "";
        size_t unit = unit_length(text);
        size_t module =
            unit > 0 && text[unit] == ':' ? module_name_length(text + unit + 1, true) : 0;
        if (module > 0) {
            add(found, code, (Bytes){(const uint8_t *)text, unit},
                (Bytes){(const uint8_t *)text + unit + 1, module}, true);
            return;
        }
    }
}

static void find_constructors(ModuleAnchors *found, const Binary *binary, const Segment *segment) {
    for (size_t at = -segment->address % WORD + TABLE_BYTES; at <= segment->bytes.size;
         at += WORD) {
        uint32_t type = load_u32(segment->bytes.data + at - WORD);
        if (type >= TYPE_CONSTRUCTOR && type < TYPE_FUNCTION &&
            info_is_entry(binary, segment->address + at))
            try_constructor(found, binary, segment->address + at);
    }
}

// A name in a Module record is a constructor around a C string.
static const char *boxed_string(const Binary *binary, const Pointers *pointers, uint64_t field,
                                uint64_t extra) {
    uint64_t box = pointers_read(pointers, field);
    return (box & POINTER_TAG_BITS) == 1
               ? short_string_at(binary, pointers_read(pointers, box - 1 + extra + WORD))
               : "";
}

// Static closures lie in the order of their code, so a record belongs with the function before it.
static void find_module_records(ModuleAnchors *found, const Binary *binary,
                                const Segment *segment) {
    g_autoptr(Pointers) pointers = pointers_create(binary);
    Memory memory = binary_memory(binary);
    uint64_t last_code = 0;
    for (uint64_t at = segment->address + -segment->address % WORD;
         at < segment->address + segment->bytes.size; at += WORD) {
        uint64_t info = pointers_read(pointers, at);
        uint32_t type =
            info % WORD == 0 && binary_is_code(binary, info) ? info_type(&memory, info) : 0;
        if (type >= TYPE_FUNCTION && type <= TYPE_STATIC_THUNK)
            last_code = info;
        if (!last_code || (type ? type >= TYPE_FUNCTION : !pointers_import(pointers, at)))
            continue;
        for (uint64_t extra = 0; extra <= PROFILING_HEADER_BYTES; extra += PROFILING_HEADER_BYTES) {
            const char *unit = boxed_string(binary, pointers, at + extra + WORD, extra);
            const char *module =
                *unit ? boxed_string(binary, pointers, at + extra + 2 * (uint64_t)WORD, extra) : "";
            if (!unit[unit_length(unit)] && module_name_length(module, false) > 0)
                add(found, last_code, (Bytes){(const uint8_t *)unit, strlen(unit)},
                    (Bytes){(const uint8_t *)module, strlen(module)}, false);
        }
    }
}

ModuleAnchors *module_anchors_find(const Binary *binary) {
    ModuleAnchors *found = g_new(ModuleAnchors, 1);
    *found = (ModuleAnchors){g_array_new(false, false, sizeof(ModuleAnchor)),
                             g_string_chunk_new(4 * KIB)};
    const GArray *segments = binary_segments(binary);
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        if (segment->executable)
            find_constructors(found, binary, segment);
        else if (segment->writable)
            find_module_records(found, binary, segment);
    }
    g_array_sort(found->anchors, compare_leading_key);
    binary_release_pages(binary);
    return found;
}

void module_anchors_destroy(ModuleAnchors *anchors) {
    if (!anchors)
        return;
    g_array_unref(anchors->anchors);
    g_string_chunk_free(anchors->strings);
    g_free(anchors);
}

// Code belongs with the anchor below it, unless that is a constructor: those end a module.
void module_anchors_guess(const ModuleAnchors *found, const Binary *binary, NameList *out) {
    const ModuleAnchor *anchors = (const ModuleAnchor *)found->anchors->data;
    for (guint i = 0; i < found->anchors->len; i++) {
        const ModuleAnchor *below = i > 0 ? &anchors[i - 1] : NULL;
        const ModuleAnchor *owner = below && !below->is_constructor ? below : &anchors[i];
        uint64_t start = below ? below->address : binary_section(binary, ".text").address;
        if (start < anchors[i].address)
            name_list_add_module(out, (Extent){start, anchors[i].address}, owner->unit,
                                 owner->module, true);
    }
}
