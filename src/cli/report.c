#include "view/report/report.h"

#include "cli/commands.h"
#include "cli/reading.h"

typedef struct {
    ReadingSettings reading;
    ReportOptions report;
} Settings;

static const Option options[] = {
    {"full", 0, NULL, parse_flag, offsetof(Settings, report.is_full),
     "show every finding and table, and not one screen"},
    {"by", 0, "function|module|package|owner|thread|process|interval", parse_choice,
     offsetof(Settings, report.table), "show only that table", TABLE_FUNCTIONS},
    {"tree", 0, NULL, parse_flag, offsetof(Settings, report.only_tree), "show only the call tree"},
    {"callers", 0, "FUNCTION", parse_string, offsetof(Settings, report.function),
     "show a function's callers and callees"},
    {"limit", 'n', "ROWS", parse_count, offsetof(Settings, report.limit),
     "show this many rows of each table", 1, 1e9},
    {"min-percent", 0, "PERCENT", parse_real, offsetof(Settings, report.min_percent),
     "leave smaller nodes out of the tree", 0.0001, 100},
    {"json", 0, NULL, parse_flag, offsetof(Settings, report.is_json), "print everything as JSON"},
    {0},
};

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    ReportOptions *wanted = &settings->report;
    wanted->has_one_event = settings->reading.event && !strchr(settings->reading.event, ',');
    settings->reading.takes_plain_log = true;
    settings->reading.skips_build_tools = !wanted->is_json && wanted->table != TABLE_PROCESSES;
    if (!!wanted->table + wanted->only_tree + !!wanted->function > 1)
        return fail_as(error, ERROR_USAGE,
                       "--by, --tree and --callers exclude each other; give one of them");
    g_auto(Source) source = {0};
    g_auto(Report) report = {0};
    if (!reading_open(&settings->reading, operands[0], &source, error))
        return 0;
    if (!source.recording->decoder)
        (wanted->is_json ? report_print_log_json : report_print_log_text)(&source, wanted);
    else if (report_prepare(&report, &source, wanted, error))
        (wanted->is_json ? report_print_json : report_print_text)(&report, wanted);
    return 0;
}

const Command report_command = {
    "report",
    "Say what is wrong in a recording, and where its time or memory went",
    "[FILE|DIR]",
    "ghc-spy report\nghc-spy report --callers insert --from 2s\nghc-spy report /var/lib/ghc-spy "
    "--by interval --from -1h",
    0,
    1,
    {{"Options", options}, READING_GROUPS(Settings, reading)},
    sizeof(Settings),
    run,
};
