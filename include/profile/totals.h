// Tables of self and total weight, drawn from a finished call tree.
#pragma once

#include "profile/call_tree.h"

// An owner is an exported function, with the private functions that only it reaches.
typedef enum { BY_FUNCTION, BY_MODULE, BY_PACKAGE, BY_OWNER } TotalsKey;

const char *totals_key_name(TotalsKey key);

typedef struct {
    const char *name;
    const Frame *frame; // NULL unless the row is a function
    uint64_t self;
    uint64_t total;    // counts a stack once, however often the row occurs in it
    uint64_t inferred; // the part of the total in which it occurs only as an inferred caller
} TotalsRow;

// Whether enough of the total is inferred for it to be shown as the lower bound that it then is.
static inline bool totals_is_lower_bound(const TotalsRow *row) {
    return row->inferred > row->total / 20;
}

// Arrays of TotalsRow, which last as long as the tree. This one is sorted by self weight.
GArray *totals_by(const CallTree *tree, TotalsKey key);
// The rows that call `name` directly, or that it calls, with the weight of those calls as total.
GArray *totals_callers(const CallTree *tree, TotalsKey key, const char *name);
GArray *totals_callees(const CallTree *tree, TotalsKey key, const char *name);

void totals_sort_by_total(GArray *rows);
// The one function that `wanted` means: its whole name, else its name without the module, else
// part of one name. Fails with the candidates if there are several.
const TotalsRow *totals_find_function(const GArray *rows, const char *wanted, GError **error);
