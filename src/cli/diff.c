#include "cli/commands.h"
#include "cli/reading.h"

#include "view/comparison_view.h"

typedef struct {
    ReadingSettings reading;
    TotalsKey key;
    uint64_t limit;
    bool json;
    const char *output;
} Settings;

static const Option options[] = {
    {"by", 0, "function|module|package", parse_choice, offsetof(Settings, key),
     "what to compare (function)", BY_FUNCTION},
    {"limit", 'n', "ROWS", parse_count, offsetof(Settings, limit),
     "show this many that grew, and that shrank", 1, 1e9},
    {"json", 0, NULL, parse_flag, offsetof(Settings, json), "print JSON"},
    {"output", 'o', "FILE.svg", parse_string, offsetof(Settings, output),
     "also draw a differential flame graph"},
    {0},
};

static bool write_flame_graph(void *comparison, FILE *out, GError **error) {
    comparison_write_flame_graph(comparison, out);
    return true;
}

static void compare(const Settings *settings, const Source *sources, GError **error) {
    g_auto(Comparison) comparison = {0};
    if (!comparison_prepare(&comparison, sources, error) ||
        (settings->output &&
         !write_result(settings->output, false, write_flame_graph, &comparison, error)))
        return;
    if (g_strcmp0(settings->output, "-") != 0)
        (settings->json ? comparison_print_json : comparison_print_text)(&comparison, settings->key,
                                                                         settings->limit);
}

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    const Format *format = settings->output ? format_of_path(settings->output) : NULL;
    if (format && format->write != export_svg)
        return fail_as(error, ERROR_USAGE, "diff draws only SVG; name the file FILE.svg");
    if (settings->reading.program_log)
        return fail_as(error, ERROR_USAGE,
                       "--eventlog fits only one run; give it to each 'ghc-spy record' instead");
    settings->reading.symbols.may_not_apply = true;
    Source sources[SIDE_COUNT] = {0};
    if (reading_open(&settings->reading, operands[BEFORE], &sources[BEFORE], error) &&
        reading_open(&settings->reading, operands[AFTER], &sources[AFTER], error))
        compare(settings, sources, error);
    for (int side = 0; side < SIDE_COUNT; side++)
        source_clear(&sources[side]);
    return 0;
}

const Command diff_command = {
    "diff",
    "Say what grew and what shrank between two recordings",
    "BEFORE AFTER",
    "ghc-spy diff old.eventlog new.eventlog\nghc-spy diff ghc-spy.eventlog.old ghc-spy.eventlog -o "
    "change.svg",
    2,
    2,
    {{"Options", options}, READING_GROUPS(Settings, reading)},
    sizeof(Settings),
    run,
};
