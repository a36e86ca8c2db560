#include "export/formats.h"

static const Format formats[] = {
    {"folded", ".folded .collapsed .txt", false, export_folded},
    {"html", ".html .htm", false, export_html},
    {"svg", ".svg", false, export_svg},
    {"speedscope", ".json .speedscope", false, export_speedscope},
    {"pprof", ".pb.gz .pprof", true, export_pprof},
    {"perf-script", ".perf", false, export_perf_script},
    {"eventlog", ".eventlog", true, export_eventlog},
};

const Format *format_named(const char *name, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
        g_string_append_printf(known, "%s%s", i ? ", " : "", formats[i].name);
    }
    fail_as(error, ERROR_USAGE, "there is no format '%s'; choose one of %s", name, known->str);
    return NULL;
}

const Format *format_of_path(const char *path) {
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_auto(GStrv) suffixes = g_strsplit(formats[i].suffixes, " ", -1);
        for (char **suffix = suffixes; *suffix; suffix++) {
            if (g_str_has_suffix(lower, *suffix))
                return &formats[i];
        }
    }
    return NULL;
}
