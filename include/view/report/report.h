// What a recording shows, as text or as JSON.
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/runtime/productivity.h"
#include "profile/runtime_totals.h"
#include "profile/summary.h"

typedef enum {
    TABLE_ALL,
    TABLE_FUNCTIONS,
    TABLE_MODULES,
    TABLE_PACKAGES,
    TABLE_OWNERS,
    TABLE_THREADS,
    TABLE_PROCESSES,
    TABLE_INTERVALS,
} ReportTable;

typedef struct {
    ReportTable table;
    bool is_full;
    bool only_tree;
    const char *function; // to show the callers and callees of
    uint64_t limit;       // rows in a table; 0 for the usual
    double min_percent;   // of a node in the tree; 0 for the usual
    bool is_json;         // which keeps every frame, where text charges some to their callers
    bool has_one_event;   // shows the source's event with no other beside it
} ReportOptions;

// The samples of one event.
typedef struct {
    Source source;    // borrowed
    Summary *summary; // NULL if there is no such column
    uint64_t lost;    // the weight of lost samples, which is part of the summary's
} ReportColumn;

typedef struct {
    const Source *source;
    ReportColumn main;
    ReportColumn beside; // allocation beside time, or time beside allocation
    GArray *functions;
    const TotalsRow *subject; // of `function`
    RuntimeTotals runtime;
    Productivity productivity;
    const MetricSet *settings; // these two are NULL unless one Haskell process is selected
    const MetricSet *sparks;
    bool is_estimated;   // since a probe was off for part of the time
    GArray *findings;    // empty unless everything is shown
    GPtrArray *warnings; // about what the figures leave out
    char *left_out;      // a sentence on the idle threads that `main` lacks, or NULL
    GPtrArray *advice;   // on how to see more
} Report;

static inline bool report_is_overview(const ReportOptions *options) {
    return !options->table && !options->only_tree && !options->function;
}

// -n and --min-percent ask for more than fits.
static inline bool report_is_one_screen(const ReportOptions *options) {
    return report_is_overview(options) && !options->is_json && !options->is_full &&
           !options->limit && options->min_percent <= 0;
}

bool report_prepare(Report *report, const Source *source, const ReportOptions *options,
                    GError **error);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

void report_print_text(const Report *report, const ReportOptions *options);
void report_print_json(const Report *report, const ReportOptions *options);
// For a program's own eventlog, which has spans and pauses but no samples.
void report_print_log_text(const Source *source, const ReportOptions *options);
void report_print_log_json(const Source *source, const ReportOptions *options);
