#include "names/zcode.h"

#define MAX_TUPLE_ARITY 256

static const char lower_codes[] = "abcdeghilmnpqrstuvz";
static const char lower_meanings[] = "&|^$=>#.<-!+'\\/*_%z";
static const char upper_codes[] = "LRMNCZ";
static const char upper_meanings[] = "()[]:Z";

static bool append_tuple(GString *out, uint64_t arity, bool unboxed) {
    if (arity > MAX_TUPLE_ARITY)
        return false;
    g_string_append(out, unboxed ? "(#" : "(");
    if (unboxed && arity == 1)
        g_string_append_c(out, ' ');
    for (uint64_t i = 1; i < arity; i++)
        g_string_append_c(out, ',');
    g_string_append(out, unboxed ? "#)" : ")");
    return true;
}

// `at` points at a 'z' or 'Z'. Returns what follows the escape, or NULL.
static const char *decode_escape(const char *at, GString *out) {
    bool is_lower = *at++ == 'z';
    if (!g_ascii_isdigit(*at)) {
        const char *codes = is_lower ? lower_codes : upper_codes;
        const char *code = *at ? strchr(codes, *at) : NULL;
        if (!code)
            return NULL;
        g_string_append_c(out, (is_lower ? lower_meanings : upper_meanings)[code - codes]);
        return at + 1;
    }
    char *end;
    uint64_t number = g_ascii_strtoull(at, &end, is_lower ? 16 : 10);
    if (!is_lower)
        return (*end == 'T' || *end == 'H') && append_tuple(out, number, *end == 'H') ? end + 1
                                                                                      : NULL;
    if (*end != 'U' || number == 0 || number > UINT32_MAX || !g_unichar_validate((gunichar)number))
        return NULL;
    g_string_append_unichar(out, (gunichar)number);
    return end + 1;
}

char *zcode_decode(const char *encoded) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = encoded; *at;) {
        if (*at == 'z' || *at == 'Z')
            at = decode_escape(at, out);
        else if (g_ascii_isalnum(*at))
            g_string_append_c(out, *at++);
        else
            return NULL;
        if (!at)
            return NULL;
    }
    return g_string_free(g_steal_pointer(&out), false);
}

void haskell_symbol_clear(HaskellSymbol *symbol) {
    g_free(symbol->unit);
    g_free(symbol->module);
    g_free(symbol->name);
    *symbol = (HaskellSymbol){0};
}

// The length of `symbol` without its suffix, or 0.
static size_t stem_length(const char *symbol) {
    static const char *const suffixes[] = {"_con_info", "_con_entry",   "_info",    "_entry",
                                           "_slow",     "_ret",         "_closure", "_info$def",
                                           "_slow$def", "_con_info$def"};
    size_t longest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (g_str_has_suffix(symbol, suffixes[i]))
            longest = MAX(longest, strlen(suffixes[i]));
    }
    return longest ? strlen(symbol) - longest : 0;
}

static char *decode_module(const char *encoded) {
    g_autofree char *module = zcode_decode(encoded);
    if (g_strcmp0(module, ":Main") == 0)
        return g_strdup("Main");
    return module && g_unichar_isupper(g_utf8_get_char(module)) ? g_steal_pointer(&module) : NULL;
}

// A closure that -fexpose-internal-symbols or -g3 exposes is called _Module_name_unique_entry.
static bool parse_exposed(const char *stem, HaskellSymbol *out) {
    const char *name = strchr(stem, '_');
    const char *unique = strrchr(stem, '_');
    if (!name || !g_ascii_isupper(*stem))
        return false;
    g_autofree char *module = g_strndup(stem, (size_t)(name - stem));
    out->module = strchr(module, '.') ? g_steal_pointer(&module) : decode_module(module);
    g_autofree char *encoded = g_strndup(name + 1, unique > name ? (size_t)(unique - name - 1) : 0);
    out->name = zcode_decode(encoded);
    return out->module && out->name;
}

static bool parse_global(const char *stem, bool is_constructor, HaskellSymbol *out) {
    g_auto(GStrv) parts = g_strsplit(stem, "_", 5);
    guint count = g_strv_length(parts);
    // `Module_con_info` is a function that is called "con".
    if (is_constructor && (count == 1 || (count == 2 && !g_ascii_isupper(parts[0][0])))) {
        g_autofree char *whole = g_strconcat(stem, "_con", NULL);
        g_strfreev(parts);
        parts = g_strsplit(whole, "_", 5);
        count++;
    }
    if (count < 2 || count > 3 || strcmp(parts[0], "stg") == 0)
        return false;
    out->unit = count == 3 ? zcode_decode(parts[0]) : NULL;
    out->module = decode_module(parts[count - 2]);
    out->name = zcode_decode(parts[count - 1]);
    return out->module && out->name && *out->name && (count == 2 || out->unit);
}

bool haskell_symbol_parse(const char *symbol, HaskellSymbol *out) {
    size_t length = stem_length(symbol);
    g_autofree char *stem = g_strndup(symbol, length);
    bool is_constructor = g_str_has_prefix(symbol + length, "_con_");
    if (stem[0] == '_' ? parse_exposed(stem + 1, out) : parse_global(stem, is_constructor, out))
        return true;
    haskell_symbol_clear(out);
    return false;
}
