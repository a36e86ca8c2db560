#include "agent/secrets.h"

#include <stddef.h>

const char *const secret_variables[] = {
    PYROSCOPE_USER_VARIABLE,
    PYROSCOPE_PASSWORD_VARIABLE,
    PYROSCOPE_TOKEN_VARIABLE,
    PYROSCOPE_TENANT_VARIABLE,
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_PROFILES_HEADERS",
    NULL,
};

static GHashTable *loaded;

// As in a shell or a systemd environment file: comments, "export" and quotes are allowed.
static bool load_line(char *line) {
    if (!*g_strstrip(line) || *line == '#')
        return true;
    g_auto(GStrv) parts =
        g_strsplit(line + (g_str_has_prefix(line, "export ") ? strlen("export ") : 0), "=", 2);
    if (!parts[0] || !parts[1])
        return false;
    const char *name = g_strstrip(parts[0]);
    const char *text = g_strstrip(parts[1]);
    if (!g_str_has_prefix(name, "PYROSCOPE_") && !g_str_has_prefix(name, "OTEL_"))
        return false;
    char *value = *text == '"' || *text == '\'' ? g_shell_unquote(text, NULL) : g_strdup(text);
    g_hash_table_insert(loaded, g_strdup(name), value);
    return value;
}

bool settings_load(const char *path, GError **error) {
    g_autofree char *contents = NULL;
    g_autoptr(GError) problem = NULL;
    if (!g_file_get_contents(path, &contents, NULL, &problem))
        return fail(error, "cannot read --credentials: %s; check the path", problem->message);
    if (!loaded)
        loaded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *byte_order_mark = "\xef\xbb\xbf";
    g_auto(GStrv) lines = g_strsplit(
        contents + (g_str_has_prefix(contents, byte_order_mark) ? strlen(byte_order_mark) : 0),
        "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        if (!load_line(lines[i]))
            return fail(error,
                        "line %zu of %s sets no PYROSCOPE_ or OTEL_ variable; write NAME=VALUE",
                        i + 1, path);
    }
    return true;
}

const char *setting_of(const char *variable) {
    const char *value = loaded ? g_hash_table_lookup(loaded, variable) : NULL;
    value = value ? value : g_getenv(variable);
    return value && *value ? value : NULL;
}
