#include "events/requests/routes.h"

#include "events/requests/program_words.h"
#include "profile/io_frames.h"

#define MAX_SEGMENTS 10

struct Routes {
    GHashTable *admitted; // by name: whether it has been served
    size_t unserved;
    Text others;
};

static void append(GString *out, Bytes bytes) {
    g_string_append_len(out, (const char *)bytes.data, (gssize)bytes.size);
}

static bool is_standard_method(Bytes method) {
    static const char *const known[] = {"GET",   "POST",    "PUT",   "DELETE", "HEAD",
                                        "PATCH", "OPTIONS", "TRACE", "CONNECT"};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (strlen(known[i]) == method.size && memcmp(known[i], method.data, method.size) == 0)
            return true;
    }
    return false;
}

// Without its query, and without the scheme and host that a request to a proxy has.
static Bytes path_of(Bytes target) {
    for (size_t i = 0; i < target.size; i++) {
        if (target.data[i] == '?' || target.data[i] == '#')
            target.size = i;
    }
    if (target.size == 0 || target.data[0] == '/')
        return target;
    const uint8_t *end = target.data + target.size;
    const uint8_t *host = memmem(target.data, target.size, "://", 3);
    const uint8_t *path = host ? memchr(host + 3, '/', (size_t)(end - host - 3)) : NULL;
    return path ? (Bytes){path, (size_t)(end - path)} : (Bytes){(const uint8_t *)"/", host != NULL};
}

// Appends the segment if it is a word, and else a star. Returns how many bytes of a word that was.
static size_t append_segment(GHashTable *words, size_t previous_size, Bytes segment, GString *out) {
    const char *text = (const char *)segment.data;
    g_autofree char *decoded = memchr(text, '%', segment.size)
                                   ? g_uri_unescape_segment(text, text + segment.size, "/")
                                   : NULL;
    Bytes word = decoded ? (Bytes){(const uint8_t *)decoded, strlen(decoded)} : segment;
    Bytes previous = {(const uint8_t *)out->str + out->len - previous_size, previous_size};
    bool is_word = program_words_have(words, previous, word);
    g_string_append(out, is_word ? "/" : "/*");
    if (is_word)
        append(out, word);
    return is_word ? word.size : 0;
}

void route_spell(GHashTable *words, Bytes method, Bytes target, GString *out) {
    g_string_truncate(out, 0);
    if (is_standard_method(method) || program_words_have(words, (Bytes){0}, method))
        append(out, method);
    g_string_append(out, out->len ? " " : "OTHER ");
    Bytes path = path_of(target);
    size_t count = 0;
    size_t previous_size = 0;
    for (size_t from = 1, to; from < path.size && count <= MAX_SEGMENTS; from = to + 1) {
        const uint8_t *slash = memchr(path.data + from, '/', path.size - from);
        to = slash ? (size_t)(slash - path.data) : path.size;
        if (to > from && count++ < MAX_SEGMENTS)
            previous_size =
                append_segment(words, previous_size, (Bytes){path.data + from, to - from}, out);
    }
    if (count == 0 || count > MAX_SEGMENTS)
        g_string_append(out, count ? "/**" : path.size ? "/" : "*");
}

Routes *routes_create(void) {
    Routes *routes = g_new(Routes, 1);
    *routes = (Routes){g_hash_table_new_full(g_str_hash, g_str_equal, text_destroy, NULL),
                       .others = text_new(OTHER_ROUTES)};
    return routes;
}

void routes_destroy(Routes *routes) {
    g_hash_table_unref(routes->admitted);
    text_unref(routes->others);
    g_free(routes);
}

Text routes_admit(Routes *routes, const char *name, bool was_served) {
    void *own = NULL;
    void *is_served = NULL;
    bool is_known = g_hash_table_lookup_extended(routes->admitted, name, &own, &is_served);
    if (is_known && (is_served || !was_served))
        return own;
    size_t served = g_hash_table_size(routes->admitted) - routes->unserved;
    if (was_served ? served == MAX_ROUTES : routes->unserved == MAX_UNSERVED_ROUTES)
        return is_known ? own : routes->others;
    routes->unserved += (size_t)!was_served - is_known;
    Text text = text_new(name);
    g_hash_table_insert(routes->admitted, (void *)text, as_key(was_served));
    return text;
}
