// Adds up the CPU time in which the runtime passes a capability from one OS thread to another,
// leaves and enters Haskell for a safe foreign call, or looks up a TVar in a transaction's log.
#pragma once

#include "profile/sample.h"

typedef struct {
    GHashTable *safe_callers; // a tally, by the Haskell function that makes the call
    GHashTable *tvar_users;   // likewise
    uint64_t handing_over;
    uint64_t handing_over_bound; // the part of that in OS threads that a Haskell thread is bound to
    uint64_t handing_over_main;  // and the part of that in the process's first
} RuntimeCosts;

void runtime_costs_add(RuntimeCosts *costs, const Sample *sample);
