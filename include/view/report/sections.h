// The parts of a text report. Each table begins with a blank line and a heading.
#pragma once

#include "view/report/report.h"

// How much each part of the first screen is worth: see view/screen.h.
enum {
    WORTH_SPANS = 200,
    WORTH_OWN_CODE = 150,
    WORTH_CHOSEN = 150, // the table of the event that the report is of
    WORTH_ANALYSES = 70,
    WORTH_OTHER_CODE = 50,
    WORTH_DETAIL = 35,
};

// What was recorded and when, the split by activity, and the runtime's own figures.
void report_print_head(const Report *report);

// An overview leaves out rows that have no weight of their own.
void report_print_table(const Report *report, TotalsKey key, size_t limit, bool is_overview);
// The program's own functions, each with the cost of the other code that it calls. False if none
// has any to speak of.
bool report_print_own_code(const Report *report, size_t limit);
// The functions by their own cost, without the program's if those have been shown.
void report_print_other_code(const Report *report, size_t limit, bool has_own_code);
void report_print_inferred(const Report *report, size_t limit);
// Threads or processes. Unless `fewest` is 0, there must be that many, and one must not have nearly
// all.
void report_print_owners(const Report *report, bool threads, size_t limit, guint fewest);
void report_print_tree(const Report *report, double min_percent, size_t lines);
// The report's subject, with its callers and callees.
void report_print_function(const Report *report, size_t limit);

// "time", "bytes" or "count", for the title of a column.
const char *unit_title(WeightUnit unit);
