#include "cli/commands.h"
#include "cli/reading.h"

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
    {"eventlog-format", 0, "0.5|0.4|cost-centres", parse_choice,
     offsetof(Settings, export.eventlog_style),
     "ghc-stack-profiler's version, or hs-speedscope's form"},
    {"merge", 0, "FILE", parse_string, offsetof(Settings, export.merge_into),
     "add the samples to a copy of the program's own log"},
    {0},
};

static const Format *choose_format(const Settings *settings, GError **error) {
    bool wants_eventlog =
        settings->export.merge_into || settings->export.eventlog_style != EVENTLOG_STACKS_0_5;
    const char *name = settings->format ? settings->format : wants_eventlog ? "eventlog" : NULL;
    if (wants_eventlog && strcmp(name, "eventlog") != 0) {
        fail_as(error, ERROR_USAGE,
                "--merge and --eventlog-format are for -f eventlog; leave them out");
        return NULL;
    }
    if (name || !settings->output || strcmp(settings->output, "-") == 0)
        return format_named(name ? name : "folded", error);
    const Format *format = format_of_path(settings->output);
    if (!format)
        fail_as(error, ERROR_USAGE, "the name %s does not tell a format; choose one with -f",
                settings->output);
    return format;
}

static int run(void *pointer, char **operands, GError **error) {
    const Settings *settings = pointer;
    const Format *format = choose_format(settings, error);
    g_auto(Source) source = {0};
    if (format && reading_open(&settings->reading, operands[0], &source, error))
        export_to_path(&source, format, &settings->export, settings->output, error);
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
