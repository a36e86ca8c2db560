// The answer to "where does the time go?", as text or as JSON.
#pragma once

#include "analysis/source.h"
#include "profile/runtime_totals.h"
#include "profile/summary.h"

typedef enum {
    TABLE_ALL,
    TABLE_FUNCTIONS,
    TABLE_MODULES,
    TABLE_PACKAGES,
    TABLE_THREADS,
    TABLE_PROCESSES,
} ReportTable;

typedef struct {
    ReportTable table;
    bool only_tree;
    const char *function; // to show the callers and callees of
    uint64_t limit;       // rows in a table; 0 for the usual
    double min_percent;   // of a node in the tree; 0 for the usual
} ReportOptions;

typedef struct {
    const Source *source;
    Summary *summary;
    GArray *functions;
    const TotalsRow *subject; // of `function`
    RuntimeTotals runtime;
    bool knows_productivity;
    double gc_percent; // of the CPU time of Haskell processes
    uint64_t gc_time;
    GPtrArray *advice;
} Report;

bool report_prepare(Report *report, const Source *source, const ReportOptions *options,
                    GError **error);
void report_clear(Report *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Report, report_clear)

void report_print_text(const Report *report, const ReportOptions *options);
void report_print_json(const Report *report, const ReportOptions *options);
