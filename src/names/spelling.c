#include "names/spelling.h"

#include "names/instance_names.h"
#include "names/zcode.h"

#define SHORTEST_TELLING_NAME 3

// The length of a name without the number that GHC appends to make it unique.
static size_t unnumbered_length(const char *name) {
    size_t length = strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static bool is_among(const char *name, const char *const *words) {
    g_autofree char *stem = g_strndup(name, unnumbered_length(name));
    return g_strv_contains(words, stem);
}

// What the simplifier calls closures that have no name in the source, such as dictionaries.
static bool is_anonymous(const char *name) {
    static const char *const made_up[] = {"",     "sat", "lvl", "ds", "eta",
                                          "wild", "ipv", "$j",  "$d", NULL};
    return is_among(name, made_up) || (g_str_has_prefix(name, "$d") && g_ascii_isupper(name[2]));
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

// GHC's wrappers for foreign code are called "KIND:NUMBER:unit:Module:name", Z-encoded.
static char *wrapped_name(const char *encoded, const char *kind) {
    g_autofree char *decoded = g_str_has_prefix(encoded, kind) ? zcode_decode(encoded) : NULL;
    g_auto(GStrv) parts = decoded ? g_strsplit(decoded, ":", 5) : NULL;
    return parts && g_strv_length(parts) == 5 ? g_strdup(parts[4]) : NULL;
}

static char *spell_foreign_export(const char *name) {
    g_autofree char *encoded = g_strndup(name, strcspn(name, "_"));
    g_autofree char *exported = wrapped_name(encoded, "stableZC");
    return exported ? g_strdup_printf("%s (foreign export)", exported) : NULL;
}

// A helper keeps its own name if that tells it from the module's other helpers.
static char *spell_helper(const char *name) {
    static const char *const usual[] = {"loop", "outer", "inner", "fail", "exit", NULL};
    g_autofree char *own = owner_of(skip_prefixes(name));
    bool tells = unnumbered_length(own) >= SHORTEST_TELLING_NAME && own[0] != '$' &&
                 !is_anonymous(own) && !is_among(own, usual);
    return tells ? g_steal_pointer(&own) : NULL;
}

// `name` follows the "$f" of a dictionary. When GHC must export a private binding, it names it
// after the first exported one that it saw using it, by appending a number or `_name`
// (compiler/GHC/Iface/Tidy.hs). Any other code may use it too, so it is no part of the instance.
static char *spell_instance_code(const char *name) {
    const char *method = strstr(name, "$c");
    const char *suffix = strchr(name, '_');
    while (suffix && !g_ascii_islower(suffix[1]) && suffix[1] != '$')
        suffix = strchr(suffix + 1, '_');
    if (!suffix) {
        g_autofree char *instance = spell_instance(name, NULL);
        return name[unnumbered_length(name)] ? NULL : g_strdup_printf("(instance %s)", instance);
    }
    if (!method || method < suffix)
        return spell_helper(suffix + 1);
    // A specialisation of another instance's method has that instance in its name.
    const char *other = g_strrstr_len(suffix, method - suffix, "$f");
    g_autofree char *joined = owner_of(other ? other + 2 : name);
    g_autofree char *method_name = owner_of(skip_prefixes(method));
    // A second method of that name was numbered, and is another instance's.
    if (method_name[unnumbered_length(method_name)] && !is_known_method(method_name))
        return g_steal_pointer(&method_name);
    g_autofree char *instance = spell_instance(joined, method_name);
    return g_strdup_printf("%s (instance %s)", method_name, instance);
}

// A record field is "$fld:Constructor:field" from GHC 9.8, and may be "$sel:field:Constructor"
// before.
static char *spell_field(const char *name) {
    g_auto(GStrv) parts = g_strsplit(name, ":", 3);
    return g_strv_length(parts) == 3 ? owner_of(parts[name[1] == 'f' ? 2 : 1]) : NULL;
}

// `user_$sinsert` is `insert`, specialised for `user` and perhaps for others too.
static char *spell_specialisation(const char *name) {
    const char *specialised = *name ? strstr(name + 1, "_$s") : NULL;
    if (!specialised)
        return NULL;
    const char *plain = skip_prefixes(specialised + 1);
    return g_str_has_prefix(plain, "$f") && plain[2] ? spell_instance_code(plain + 2)
                                                     : spell_helper(plain);
}

char *spell_binding(const char *name) {
    const char *field = name + (g_str_has_prefix(name, "$w") ? 2 : 0);
    if (g_str_has_prefix(field, "$fld:") || g_str_has_prefix(field, "$sel:"))
        return spell_field(field);
    name = skip_prefixes(name);
    if (g_str_has_prefix(name, "$dm") && name[3])
        return g_strdup_printf("%s (default method)", name + 3);
    if (g_str_has_prefix(name, "$f") && name[2])
        return g_ascii_islower(name[2]) ? spell_foreign_export(name + 2)
                                        : spell_instance_code(name + 2);
    char *specialised = spell_specialisation(name);
    if (specialised)
        return specialised;
    g_autofree char *owner = owner_of(name);
    return is_anonymous(owner) ? NULL : g_steal_pointer(&owner);
}

// Tables are called "name_info" if the binding is global, and "name_unique_info" if not.
char *spell_info_table(const char *label, const char *table_name) {
    if (*label)
        return spell_binding(label);
    g_autofree char *name = g_strdup(table_name);
    if (g_str_has_suffix(name, "_info"))
        name[strlen(name) - strlen("_info")] = '\0';
    char *unique = strrchr(name, '_');
    if (unique && g_regex_match_simple("^_[rs][0-9A-Za-z]{2,5}$", unique, G_REGEX_RAW, 0))
        *unique = '\0';
    return spell_binding(name);
}

// The stub of a "wrapper" import is called "$unit$Module$Module_name", Z-encoded.
char *spell_foreign_stub(const char *symbol) {
    g_autofree char *wrapped = wrapped_name(symbol, "ghczuwrapperZC");
    if (wrapped)
        return g_strdup_printf("%s (capi wrapper)", wrapped);
    g_autofree char *decoded = g_str_has_prefix(symbol, "zd") ? zcode_decode(symbol) : NULL;
    g_auto(GStrv) parts = decoded ? g_strsplit(decoded, "$", 4) : NULL;
    if (!parts || g_strv_length(parts) != 4)
        return NULL;
    bool is_qualified = g_str_has_prefix(parts[3], parts[2]) && parts[3][strlen(parts[2])];
    return g_strdup_printf("%s.%s (callback wrapper)", parts[2],
                           parts[3] + (is_qualified ? strlen(parts[2]) + 1 : 0));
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
    text_replace(&frame->name, binding ? qualified_name(module, binding)
                                       : text_format("%s (local code)", module));
    frame->kind = FRAME_HASKELL;
    frame->quality = binding ? NAME_EXACT : NAME_MODULE;
}
