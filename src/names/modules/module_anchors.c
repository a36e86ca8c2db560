#include "names/modules/module_anchors.h"

#include "binary/functions.h"
#include "binary/pointers.h"
#include "binary/references.h"
#include "names/spelling.h"
#include "rts/info_table.h"
#include "rts/layout.h"

#define LONGEST_NAME 512
#define THUNK_CODE_BYTES 96
#define START_CODE_BYTES 48
#define MAIN_CODE_BYTES 256
#define IDENTIFIER_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_'"

typedef struct {
    const Binary *binary;
    Pointers *pointers;
    ModuleAnchors *found;
    GArray *constructors;
    GArray *pending; // seen in the data since the last function, and not yet placed
    GArray *references;
    uint64_t last_code;
    GHashTable *with_record; // module names
} Finder;

// The length of the module name that `text` starts with. A qualifier has more after a dot.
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

// Only GHC's own packages go without a version, and their names are in lower case. A module's name
// has dots as a version does, but no hyphen.
static size_t unit_length(const char *text) {
    size_t length = strspn(text, IDENTIFIER_CHARACTERS "-.+");
    bool has_version = memchr(text, '-', length) && memchr(text, '.', length);
    return length >= 3 && (g_ascii_islower(*text) || has_version) ? length : 0;
}

// GHC's strings are read-only. Writable data is full of pointers, some of which spell a short name:
// 0x4b3178 reads "x1K".
static const char *short_string_at(const Binary *binary, uint64_t address) {
    const Segment *segment = binary_segment_at(binary, address);
    if (!segment || segment->writable)
        return "";
    Bytes bytes = binary_from(binary, address);
    return bytes.size > 0 && memchr(bytes.data, '\0', MIN(bytes.size, LONGEST_NAME))
               ? (const char *)bytes.data
               : "";
}

static const char *keep(const Finder *finder, const char *text, size_t length) {
    g_autofree char *copy = g_strndup(text, length);
    return g_string_chunk_insert_const(finder->found->strings, copy);
}

// Below a constructor's table is the distance to "unit:Module.Name". Profiling puts it lower.
static void try_constructor(const Finder *finder, uint64_t code) {
    for (uint64_t extra = 0; extra <= PROFILING_HEADER_BYTES; extra += PROFILING_HEADER_BYTES) {
        const uint8_t *field = binary_at(finder->binary, code - INFO_TABLE_BYTES - WORD - extra, 4);
        const char *text =
            field ? short_string_at(finder->binary, code + load_displacement(field)) : "";
        size_t unit = unit_length(text);
        size_t module =
            unit > 0 && text[unit] == ':' ? module_name_length(text + unit + 1, true) : 0;
        if (module > 0) {
            ModuleAnchor anchor = {code, keep(finder, text, unit),
                                   keep(finder, text + unit + 1, module)};
            g_array_append_val(finder->constructors, anchor);
            return;
        }
    }
}

static void find_constructors(const Finder *finder, const Segment *segment) {
    for (size_t at = -segment->address % WORD + INFO_TABLE_BYTES; at <= segment->bytes.size;
         at += WORD) {
        uint32_t type = load_u32(segment->bytes.data + at - INFO_TYPE_BELOW_CODE);
        if (type_is_constructor(type) && info_is_entry(finder->binary, segment->address + at))
            try_constructor(finder, segment->address + at);
    }
}

// A name in a Module record is a constructor around a C string.
static const char *boxed_string(const Finder *finder, uint64_t field, uint64_t extra) {
    uint64_t box = pointers_read(finder->pointers, field);
    return box == untag(box) + 1
               ? short_string_at(finder->binary,
                                 pointers_read(finder->pointers, box - 1 + extra + WORD))
               : "";
}

static void try_record(const Finder *finder, uint64_t closure) {
    for (uint64_t extra = 0; extra <= PROFILING_HEADER_BYTES; extra += PROFILING_HEADER_BYTES) {
        const char *unit = boxed_string(finder, closure + extra + WORD, extra);
        const char *module =
            *unit ? boxed_string(finder, closure + extra + 2 * (uint64_t)WORD, extra) : "";
        if (unit[unit_length(unit)] || module_name_length(module, false) == 0)
            continue;
        ModuleAnchor anchor = {0, keep(finder, unit, strlen(unit)),
                               keep(finder, module, strlen(module)), ANCHOR_RECORD};
        g_array_append_val(finder->pending, anchor);
        g_hash_table_add(finder->with_record, (char *)anchor.module);
    }
}

// A call stack's "src/Data/Row.hs", or a failed match's "src/Data/Row.hs:12:1-9|function f".
// With no `code`, it is placed among the functions around it.
static void try_source_file(const Finder *finder, uint64_t address, uint64_t code) {
    const char *text = short_string_at(finder->binary, address);
    size_t length = strspn(text, IDENTIFIER_CHARACTERS "-./");
    if (length < strlen("A.hs") || memcmp(text + length - 3, ".hs", 3) != 0 ||
        (text[length] && text[length] != ':'))
        return;
    g_autofree char *path = g_strndup(text, length);
    g_autofree char *module = module_of_source_file(path);
    ModuleAnchor anchor = {code, NULL, module ? keep(finder, module, strlen(module)) : NULL,
                           ANCHOR_SOURCE_FILE};
    if (module)
        g_array_append_val(code ? finder->found->anchors : finder->pending, anchor);
}

static const GArray *addresses_in(const Finder *finder, uint64_t code, uint64_t size) {
    GArray *references = g_array_set_size(finder->references, 0);
    references_scan(finder->binary, (Extent){code, code + size}, references);
    for (guint i = references->len; i-- > 0;) {
        if (g_array_index(references, Reference, i).kind != REFERENCE_ADDRESS)
            g_array_remove_index(references, i);
    }
    return references;
}

// What lies between two functions' closures is anchored between their code, unless constructors
// of its module are there already.
static void place_pending(Finder *finder, uint64_t next_code) {
    size_t below = count_at_or_below(finder->constructors, finder->last_code);
    size_t end = count_at_or_below(finder->constructors, next_code);
    for (guint i = 0; i < finder->pending->len; i++) {
        ModuleAnchor anchor = g_array_index(finder->pending, ModuleAnchor, i);
        bool is_known = false;
        for (size_t at = below; at < end && !is_known; at++)
            is_known =
                g_array_index(finder->constructors, ModuleAnchor, at).module == anchor.module;
        anchor.address = next_code ? next_code : finder->last_code;
        anchor.is_below = next_code;
        if (!is_known && anchor.address)
            g_array_append_val(finder->found->anchors, anchor);
    }
    g_array_set_size(finder->pending, 0);
    finder->last_code = next_code;
}

static uint32_t type_of_closure(const Finder *finder, uint64_t closure, uint64_t *info) {
    Memory memory = binary_memory(finder->binary);
    *info = pointers_read(finder->pointers, closure);
    return *info % WORD == 0 && binary_is_code(finder->binary, *info) ? info_type(&memory, *info)
                                                                      : 0;
}

// Static closures lie in the order of their code. Those whose code is the runtime's, as that of
// strings is, would seem to jump ahead, and come after all constructors.
static void read_data(Finder *finder, const Segment *segment) {
    const GArray *constructors = finder->constructors;
    uint64_t end_of_haskell =
        constructors->len ? g_array_index(constructors, ModuleAnchor, constructors->len - 1).address
                          : UINT64_MAX;
    for (uint64_t at = segment->address + -segment->address % WORD;
         at < segment->address + segment->bytes.size; at += WORD) {
        uint64_t info;
        uint32_t type = type_of_closure(finder, at, &info);
        if (type_has_own_code(type) && info < end_of_haskell) {
            place_pending(finder, info);
            g_array_append_vals(finder->found->closures, (&(StaticClosure){at, info}), 1);
        } else if (type_is_constructor(type) || pointers_import(finder->pointers, at)) {
            try_record(finder, at);
        } else {
            try_source_file(finder, info, 0);
        }
        const GArray *strings = type == TYPE_THUNK_STATIC && info < end_of_haskell
                                    ? addresses_in(finder, info, THUNK_CODE_BYTES)
                                    : NULL;
        for (guint i = 0; strings && i < strings->len; i++)
            try_source_file(finder, g_array_index(strings, Reference, i).target, info);
    }
    place_pending(finder, 0);
}

// The entry point hands C's main to the C library, and that hands Haskell's to the runtime.
static void find_main(const Finder *finder) {
    GElf_Ehdr header = {0};
    gelf_getehdr(binary_elf(finder->binary), &header);
    const GArray *in_start = addresses_in(finder, header.e_entry, START_CODE_BYTES);
    uint64_t c_main =
        in_start->len ? g_array_index(in_start, Reference, in_start->len - 1).target : 0;
    const GArray *in_main = addresses_in(finder, c_main, MAIN_CODE_BYTES);
    for (guint i = 0; i < in_main->len; i++) {
        ModuleAnchor anchor = {0, keep(finder, "main", 4), keep(finder, "Main", 4), ANCHOR_RECORD};
        uint32_t type =
            type_of_closure(finder, g_array_index(in_main, Reference, i).target, &anchor.address);
        if (type_has_own_code(type)) {
            g_array_append_val(finder->found->anchors, anchor);
            return;
        }
    }
}

// "Cabal.Distribution.Text", from a path, is "Distribution.Text" beside "Distribution.Types".
static const char *module_beside(const char *module, const ModuleAnchor *neighbour) {
    size_t length = neighbour ? strcspn(neighbour->module, ".") : 0;
    for (const char *part = module; neighbour && part; part = strchr(part + 1, '.')) {
        part += *part == '.';
        if (strncmp(part, neighbour->module, length) == 0 && strchr(".", part[length]))
            return part;
    }
    return NULL;
}

// A file's name says nothing of its unit. And it may have come along with inlined code, so it
// counts only for a module that has no other anchor, or beside that.
static void settle_source_files(const Finder *finder) {
    GArray *all = finder->found->anchors;
    ModuleAnchor *anchors = (ModuleAnchor *)all->data;
    g_autoptr(GHashTable) anchored = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < all->len; i++) {
        if (anchors[i].unit)
            g_hash_table_add(anchored, (char *)anchors[i].module);
    }
    guint kept = 0;
    for (guint i = 0, next = 0; i < all->len; i++) {
        while (next < all->len && (next <= i || !anchors[next].unit))
            next++;
        ModuleAnchor anchor = anchors[i];
        const ModuleAnchor *below = kept ? &anchors[kept - 1] : NULL;
        const ModuleAnchor *above = next < all->len ? &anchors[next] : NULL;
        const ModuleAnchor *sibling = module_beside(anchor.module, above) || !below ? above : below;
        if (!anchor.unit && sibling) {
            const char *module = module_beside(anchor.module, sibling);
            // The main module's file may have any name.
            bool is_main = above && strcmp(above->module, "Main") == 0 &&
                           !g_hash_table_contains(anchored, anchor.module);
            module = is_main ? above->module : module;
            anchor.module = module ? keep(finder, module, strlen(module)) : anchor.module;
            bool is_beside = (below && below->module == anchor.module) ||
                             (above && above->module == anchor.module);
            if (is_beside || (module && g_hash_table_add(anchored, (char *)anchor.module)))
                anchor.unit = is_main                                   ? above->unit
                              : below && below->module == anchor.module ? below->unit
                                                                        : sibling->unit;
        }
        if (anchor.unit)
            anchors[kept++] = anchor;
    }
    g_array_set_size(all, kept);
}

// An anchor of another kind whose module has no record shows that records were dropped.
static void mark_complete_units(const Finder *finder) {
    GArray *anchors = finder->found->anchors;
    g_autoptr(GHashTable) incomplete = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < anchors->len; i++) {
        const ModuleAnchor *anchor = &g_array_index(anchors, ModuleAnchor, i);
        if (anchor->kind == ANCHOR_END &&
            !g_hash_table_contains(finder->with_record, anchor->module))
            g_hash_table_add(incomplete, (char *)anchor->unit);
    }
    for (guint i = 0; i < anchors->len; i++) {
        ModuleAnchor *anchor = &g_array_index(anchors, ModuleAnchor, i);
        anchor->has_all_records = !g_hash_table_contains(incomplete, anchor->unit);
    }
}

ModuleAnchors *module_anchors_find(const Binary *binary) {
    ModuleAnchors *found = g_new(ModuleAnchors, 1);
    *found = (ModuleAnchors){g_array_new(false, false, sizeof(ModuleAnchor)),
                             g_array_new(false, false, sizeof(StaticClosure)),
                             pointers_create(binary), g_string_chunk_new(4 * KIB)};
    g_autoptr(GHashTable) with_record = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) constructors = g_array_new(false, false, sizeof(ModuleAnchor));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(ModuleAnchor));
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(Reference));
    Finder finder = {binary,     found->pointers,           found, constructors, pending,
                     references, .with_record = with_record};
    const GArray *segments = binary_segments(binary);
    for (guint i = 0; i < segments->len; i++) {
        const Segment *segment = &g_array_index(segments, Segment, i);
        if (segment->executable)
            find_constructors(&finder, segment);
        else if (segment->writable)
            read_data(&finder, segment);
        binary_release_pages(binary);
    }
    find_main(&finder);
    g_array_append_vals(found->anchors, constructors->data, constructors->len);
    g_array_sort(found->anchors, compare_leading_key);
    settle_source_files(&finder);
    mark_complete_units(&finder);
    binary_release_pages(binary);
    return found;
}

void module_anchors_destroy(ModuleAnchors *anchors) {
    if (!anchors)
        return;
    g_array_unref(anchors->anchors);
    g_array_unref(anchors->closures);
    pointers_destroy(anchors->pointers);
    g_string_chunk_free(anchors->strings);
    g_free(anchors);
}
