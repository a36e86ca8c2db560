// The program's own code, as against that of its libraries, and what each of its functions costs.
#pragma once

#include "eventlog/recording.h"
#include "profile/totals.h"

// A set of Text: `main`, the packages that cabal has built in place, and those that the program is
// named after.
GHashTable *own_packages_of(const Recording *recording);

static inline bool frame_is_own(GHashTable *packages, const Frame *frame) {
    return frame->kind == FRAME_HASKELL && g_hash_table_contains(packages, frame->package);
}

// The innermost own frame, or NULL. A private function that several share says less than its
// caller.
const Frame *own_place(GHashTable *packages, const ShownStack *stack);

typedef struct {
    Text name; // NULL if there is none
    uint64_t weight;
} CostPart;

typedef struct {
    TotalsRow totals; // `self` is of the stacks in which it is the innermost own function
    // The heaviest part of that in other code: where the stacks end, if one function or one reason
    // for waiting has much of it; and else the function that it calls.
    CostPart part;
} OwnRow;

// Of OwnRow, by self weight. They last as long as the finished tree.
GArray *own_rows_of(const CallTree *tree, GHashTable *packages);
