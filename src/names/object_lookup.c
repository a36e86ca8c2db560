#include "names/object_lookup.h"

#include "names/function_lookup.h"
#include "profile/object_names.h"
#include "rts/info_table.h"

#define MOST_ALIKE 5

typedef void ConstructorVisit(void *context, uint64_t code, const char *qualified);

// Each has its name in the file, even a stripped one, and its code is aligned to a word.
static void visit_constructors(const Binary *binary, const RtsLayout *layout,
                               ConstructorVisit *visit, void *context) {
    FOR_EACH_ELEMENT (const Segment, segment, binary_segments(binary)) {
        size_t table = INFO_TABLE_BYTES + layout->header_extra + WORD;
        for (size_t at = table + -segment->address % WORD;
             segment->executable && at < segment->bytes.size; at += WORD) {
            const uint8_t *code = segment->bytes.data + at;
            if (!type_is_constructor(load_u32(code - INFO_TYPE_BELOW_CODE)) ||
                !info_is_entry(binary, segment->address + at))
                continue;
            const char *name =
                binary_string_at(binary, segment->address + at + load_displacement(code - table));
            const char *colon = name ? memchr(name, ':', strnlen(name, TEXT_MAX_BYTES)) : NULL;
            if (colon)
                visit(context, segment->address + at, colon + 1);
        }
    }
}

typedef struct {
    const char *wanted;
    GArray *codes;
    GPtrArray *alike;
} Search;

static void add_if_equal(void *context, uint64_t code, const char *qualified) {
    const Search *search = context;
    if (strcmp(qualified, search->wanted) == 0)
        g_array_append_val(search->codes, code);
}

GArray *object_lookup(Namer *namer, const RtsLayout *layout, const char *name) {
    bool is_thunk = g_str_has_prefix(name, OBJECT_THUNK " ");
    if (is_thunk || g_str_has_prefix(name, OBJECT_FUNCTION " "))
        return function_lookup_closures(namer, name + strcspn(name, " ") + 1, is_thunk);
    Search search = {name, g_array_new(false, false, WORD)};
    visit_constructors(namer_index(namer)->binary, layout, add_if_equal, &search);
    return search.codes;
}

static const char *last_part(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && dot[1] ? dot + 1 : name;
}

static void add_if_alike(void *context, uint64_t code, const char *qualified) {
    const Search *search = context;
    if (search->alike->len < MOST_ALIKE && strnlen(qualified, TEXT_MAX_BYTES) < TEXT_MAX_BYTES &&
        g_ascii_strcasecmp(last_part(qualified), last_part(search->wanted)) == 0 &&
        !g_ptr_array_find_with_equal_func(search->alike, qualified, g_str_equal, NULL))
        g_ptr_array_add(search->alike, g_strdup(qualified));
}

void object_lookup_alike(Namer *namer, const RtsLayout *layout, const char *name,
                         GPtrArray *alike) {
    visit_constructors(namer_index(namer)->binary, layout, add_if_alike,
                       &(Search){name, .alike = alike});
}
