#include "names/spelling.h"

// What the simplifier calls closures that have no name in the source.
static bool is_anonymous(const char *name) {
    static const char *const made_up[] = {"", "sat", "lvl", "ds", "eta", "wild", "ipv", "$j", "$d"};
    size_t length = strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    for (size_t i = 0; i < G_N_ELEMENTS(made_up); i++) {
        if (strlen(made_up[i]) == length && strncmp(name, made_up[i], length) == 0)
            return true;
    }
    return false;
}

// Workers, specialisations, methods, constructor wrappers, pattern matchers and builders.
static const char *skip_prefixes(const char *name) {
    while (name[0] == '$' && name[1] && strchr("wscWmb", name[1]) && name[2])
        name += 2;
    return g_str_has_prefix(name, "poly_") && name[5] ? name + 5 : name;
}

// `owner_$sgo` is a helper that was floated out of `owner`.
static char *owner_of(const char *name) {
    const char *helper = *name ? strstr(name + 1, "_$") : NULL;
    return helper ? g_strndup(name, (size_t)(helper - name)) : g_strdup(name);
}

char *spell_binding(const char *name) {
    name = skip_prefixes(name);
    if (g_str_has_prefix(name, "$dm") && name[3])
        return g_strdup_printf("%s (default method)", name + 3);
    g_autofree char *owner = owner_of(name);
    if (!g_str_has_prefix(owner, "$f") || !owner[2])
        return is_anonymous(owner) ? NULL : g_steal_pointer(&owner);

    const char *method = strstr(name + strlen(owner), "$c");
    if (!method)
        return g_strdup_printf("(instance %s)", owner + 2);
    g_autofree char *method_name = owner_of(skip_prefixes(method));
    return g_strdup_printf("%s (instance %s)", method_name, owner + 2);
}

Text spell_package(const char *unit) {
    if (!unit)
        return text_new("main");
    for (const char *dash = strchr(unit, '-'); dash; dash = strchr(dash + 1, '-')) {
        size_t version = strspn(dash + 1, "0123456789.");
        if (version > 0 && (dash[1 + version] == '-' || dash[1 + version] == '\0'))
            return text_from_bytes(unit, (size_t)(dash - unit));
    }
    return text_new(unit);
}

char *module_of_source_file(const char *path) {
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    guint count = g_strv_length(parts);
    if (count == 0)
        return NULL;
    *strchrnul(parts[count - 1], '.') = '\0';
    guint first = count;
    while (first > 0 && g_ascii_isupper(parts[first - 1][0]) && !strpbrk(parts[first - 1], "-. "))
        first--;
    return first < count ? g_strjoinv(".", parts + first) : NULL;
}

void frame_name_haskell(Frame *frame, const char *module, const char *binding) {
    text_replace(&frame->module, text_new(module));
    if (!binding)
        text_replace(&frame->name, text_format("%s (local code)", module));
    else if (g_str_has_prefix(binding, "(instance "))
        text_replace(&frame->name, text_format("%s %s", module, binding));
    else
        text_replace(&frame->name, text_format("%s.%s", module, binding));
    frame->kind = FRAME_HASKELL;
    frame->quality = binding ? NAME_EXACT : NAME_MODULE;
}
