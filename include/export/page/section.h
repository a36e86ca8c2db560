// A section of the page's Report view: a title, a table whose rows may lead to their stacks, and
// sentences. Its figures are spelt here, since no choice in the page changes them.
#pragma once

#include "analysis/query/source.h"
#include "export/json.h"

#define MOST_SECTION_ROWS 40

// Strings for a row's figures or a section's columns.
#define CELLS(...) ((const char *const[]){__VA_ARGS__, NULL})

// Appends it to the array `sections`, which owns it. `columns` may be NULL. The
// page shows no section that has neither rows nor sentences.
json_t *section_add(json_t *sections, const char *title, const char *const *columns);
// `note` may be NULL. So may `link`, which is taken over. Rows past MOST_SECTION_ROWS are only
// counted.
void section_add_row(json_t *section, const char *name, const char *const *figures,
                     const char *note, json_t *link);
void section_add_lengths(json_t *section, const char *name, const Lengths *lengths,
                         const char *note, json_t *link);
// For a section without columns: a value with its name.
void section_add_figure(json_t *section, const char *value, const char *name_format, ...)
    G_GNUC_PRINTF(3, 4);
// A figure for each row, in the unit that ends its name. `set` may be NULL.
void section_add_metrics(json_t *section, const MetricSet *set, bool keeps_zeroes);
void section_say(json_t *section, const char *format, ...) G_GNUC_PRINTF(2, 3);

// These give the part of the page's address that shows, in the source's event, the stacks which end
// in the frame of that name, what calls it, or what it calls. They are NULL if the name is.
json_t *link_to_leaf(const Source *source, const char *name);
json_t *link_to_callers(const Source *source, const char *name);
json_t *link_to_callees(const Source *source, const char *name);
