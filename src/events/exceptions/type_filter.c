#include "events/exceptions/type_filter.h"

#include "base/text.h"

#define SEPARATORS "+-|,() "
#define MAX_TYPES_LISTED 12

typedef struct {
    char *name;
    bool excludes;
    bool has_matched;
} Choice;

struct TypeFilter {
    GArray *choices;
    bool admits_others;
    GPtrArray *seen; // the first few types
};

static void choice_clear(void *choice) {
    g_free(((Choice *)choice)->name);
}

// Programs write IOError, a synonym, and may qualify a name.
static char *plain_name(const char *written, size_t length) {
    g_autofree char *whole = g_strndup(written, length);
    const char *name = strrchr(whole, '.') ? strrchr(whole, '.') + 1 : whole;
    return g_strdup(g_ascii_strcasecmp(name, "IOError") == 0 ? "IOException" : name);
}

TypeFilter *type_filter_create(const char *types) {
    TypeFilter *filter = g_new(TypeFilter, 1);
    *filter = (TypeFilter){g_array_new(false, false, sizeof(Choice)), true, g_ptr_array_new()};
    g_array_set_clear_func(filter->choices, choice_clear);
    for (const char *at = or_empty(types); at[strspn(at, SEPARATORS)];) {
        size_t before = strspn(at, SEPARATORS);
        size_t length = strcspn(at + before, SEPARATORS);
        Choice choice = {plain_name(at + before, length), memchr(at, '-', before)};
        g_array_append_val(filter->choices, choice);
        filter->admits_others &= choice.excludes;
        at += before + length;
    }
    return filter;
}

void type_filter_destroy(TypeFilter *filter) {
    if (!filter)
        return;
    g_array_unref(filter->choices);
    g_ptr_array_unref(filter->seen);
    g_free(filter);
}

bool type_filter_admits(TypeFilter *filter, const char *type) {
    if (filter->seen->len < MAX_TYPES_LISTED && !g_ptr_array_find(filter->seen, type, NULL))
        g_ptr_array_add(filter->seen, (char *)type);
    for (guint i = 0; i < filter->choices->len; i++) {
        Choice *choice = &g_array_index(filter->choices, Choice, i);
        if (g_ascii_strcasecmp(choice->name, type) == 0 ||
            strcmp(choice->name, "SomeException") == 0) {
            choice->has_matched = true;
            return !choice->excludes;
        }
    }
    return filter->admits_others;
}

char *type_filter_describe_unmatched(const TypeFilter *filter) {
    for (guint i = 0; i < filter->choices->len && filter->seen->len > 0; i++) {
        const Choice *choice = &g_array_index(filter->choices, Choice, i);
        if (choice->has_matched)
            continue;
        GString *text = g_string_new(NULL);
        g_string_printf(text, "no exception of the type %s was thrown; those that were include",
                        choice->name);
        for (guint seen = 0; seen < filter->seen->len; seen++)
            g_string_append_printf(text, "%s %s", seen ? "," : "",
                                   (const char *)filter->seen->pdata[seen]);
        return g_string_free(text, false);
    }
    return NULL;
}
