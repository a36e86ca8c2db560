#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/result.h"

typedef struct {
    ReadingSettings reading;
    ExportOptions export;
    const char *format;
    const char *output;
} Settings;

static const Option options[] = {
    {"format", 'f', "FORMAT", parse_string, offsetof(Settings, format),
     "folded, html, svg, speedscope, pprof, perf-script or eventlog"},
    {"output", 'o', "FILE", parse_string, offsetof(Settings, output),
     "write here; its suffix can choose the format"},
    {"eventlog-format", 0, "0.5|0.4|cost-centres|threadscope", parse_choice,
     offsetof(Settings, export.eventlog_style),
     "ghc-stack-profiler's version, hs-speedscope's form, or no stacks"},
    {"heap-profile", 0, "hT|hi", parse_choice, offsetof(Settings, export.heap_breakdown),
     "an eventlog's heap censuses, as +RTS -hT or -hi has them (hT)"},
    {"merge", 0, "FILE", parse_string, offsetof(Settings, export.merge_into),
     "add the samples to a copy of the program's own log"},
    {0},
};

static const Format *choose_format(const Settings *settings, GError **error) {
    const ExportOptions *export = &settings->export;
    bool wants_eventlog = export->merge_into || export->eventlog_style != EVENTLOG_STACKS_0_5 ||
                          export->heap_breakdown != HEAP_BY_CLOSURE_TYPE;
    if (export->heap_breakdown != HEAP_BY_CLOSURE_TYPE &&
        (export->merge_into || export->eventlog_style == EVENTLOG_COST_CENTRES)) {
        fail_as(
            error, ERROR_USAGE,
            "a merged log, or one of cost centres, gets no heap profile; leave out --heap-profile");
        return NULL;
    }
    const char *name = settings->format ? settings->format : wants_eventlog ? "eventlog" : NULL;
    if (wants_eventlog && strcmp(name, "eventlog") != 0) {
        fail_as(
            error, ERROR_USAGE,
            "--merge, --heap-profile and --eventlog-format are for -f eventlog; leave them out");
        return NULL;
    }
    if (name || !settings->output || strcmp(settings->output, "-") == 0)
        return format_named(name ? name : "folded", error);
    const Format *format = format_of_path(settings->output);
    if (!format && g_str_has_suffix(settings->output, "/"))
        fail_as(error, ERROR_USAGE,
                "%s names a directory; give -o a file's name, such as %sprofile.html",
                settings->output, settings->output);
    else if (!format)
        fail_as(error, ERROR_USAGE, "the name %s does not tell a format; choose one with -f",
                settings->output);
    return format;
}

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    settings->export.only_chosen_event = settings->reading.event;
    result_protect_symbols(&settings->reading.symbols);
    const Format *format = choose_format(settings, error);
    g_auto(Source) source = {0};
    if (format && reading_open(&settings->reading, operands[0], &source, error))
        result_export(&source, format, &settings->export, settings->output, error);
    return 0;
}

const Command export_command = {
    "export",
    "Write a recording in another format",
    "[FILE|DIR]",
    "ghc-spy export -o profile.html\nghc-spy export -f folded --raw",
    0,
    1,
    {{"Options", options}, READING_GROUPS(Settings, reading)},
    sizeof(Settings),
    run,
};
