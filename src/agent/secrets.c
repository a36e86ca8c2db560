#include "agent/secrets.h"

#include "base/log.h"
#include "base/text.h"

#include <stddef.h>

#define KNOWN_NAMES                                                                                \
    "^(PYROSCOPE_(BASIC_AUTH_(USER|PASSWORD)|AUTH_TOKEN|TENANT_ID)|OTEL_(SERVICE_NAME|RESOURCE_"   \
    "ATTRIBUTES)|OTEL_EXPORTER_OTLP_(PROFILES_)?(ENDPOINT|HEADERS|PROTOCOL|COMPRESSION|TIMEOUT|"   \
    "CERTIFICATE|CLIENT_CERTIFICATE|CLIENT_KEY))$"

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

// Other programs may share the file or the environment, so an unknown name is no error.
static void check_name(const char *name) {
    if (!g_regex_match_simple(KNOWN_NAMES, name, G_REGEX_RAW, 0))
        log_notice(
            "%s has no effect here; if it is misspelt, write %s", name,
            g_str_has_prefix(name, "OTEL_")
                ? "OTEL_EXPORTER_OTLP_HEADERS, or another name from continuous.md in the manual"
                : PYROSCOPE_TOKEN_VARIABLE ", " PYROSCOPE_USER_VARIABLE
                                           ", " PYROSCOPE_PASSWORD_VARIABLE
                                           " or " PYROSCOPE_TENANT_VARIABLE);
}

void settings_check_environment(const char *prefix) {
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, prefix))
            check_name(*name);
    }
}

// A # starts a comment after white space, and outside quotes. NULL if the quotes are wrong.
static char *value_of(const char *text) {
    const char *start = text + strspn(text, " \t");
    if (*start != '"' && *start != '\'') {
        g_auto(GStrv) parts = g_regex_split_simple("\\s#", text, G_REGEX_RAW, 0);
        return g_strstrip(g_strdup(or_empty(parts[0])));
    }
    g_auto(GStrv) parts = g_regex_split_simple("^(?:\"(?:\\\\.|[^\"\\\\])*\"|'[^']*')\\K\\s+#",
                                               start, G_REGEX_RAW, 0);
    return g_shell_unquote(parts[0], NULL);
}

// As in a shell or a systemd environment file: comments, "export" and quotes are allowed.
static bool load_line(char *line) {
    if (!*g_strstrip(line) || *line == '#')
        return true;
    g_auto(GStrv) parts =
        g_strsplit(line + (g_str_has_prefix(line, "export ") ? strlen("export ") : 0), "=", 2);
    if (!parts[0] || !parts[1])
        return false;
    const char *name = g_strstrip(parts[0]);

    if (!g_str_has_prefix(name, "PYROSCOPE_") && !g_str_has_prefix(name, "OTEL_"))
        return false;
    char *value = value_of(parts[1]);
    check_name(name);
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
