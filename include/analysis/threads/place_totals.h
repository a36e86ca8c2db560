// Time by the function in which threads spent it, with a stack for each function.
#pragma once

#include "profile/fold.h"

// Where threads spent most of some time.
typedef struct {
    Text function;     // see waiting_place; NULL if it is not known
    GPtrArray *stack;  // of Text, innermost first; NULL if there were no such threads
    Text own_function; // the innermost of the package main on that stack; or NULL
} LockPlace;

typedef struct {
    uint64_t weight;
    LockPlace place; // its stack is that of the first sample
} PlaceTotal;

// Of PlaceTotal, by function.
GHashTable *place_totals_create(void);
PlaceTotal *place_totals_add(GHashTable *totals, const ShownStack *stack, uint64_t weight);
void place_totals_merge(GHashTable *into, GHashTable *from);
// A copy of the heaviest, to be cleared. It is empty if there is none.
LockPlace place_totals_heaviest(GHashTable *totals);

// Such as "Data.Pool.takeResource, under Main.search"; NULL if it is not known.
char *lock_place_describe(const LockPlace *place);
LockPlace lock_place_copy(const LockPlace *place);
void lock_place_clear(LockPlace *place);
