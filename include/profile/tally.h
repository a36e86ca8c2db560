// Weights added up by name, where only the heaviest name is wanted.
#pragma once

#include "base/containers.h"
#include "base/text.h"

GHashTable *tally_create(void);
// Returns the name's new sum.
uint64_t tally_add(GHashTable *tally, Text name, uint64_t weight);
uint64_t tally_of(GHashTable *tally, Text name);
uint64_t tally_sum(GHashTable *tally);
// In alphabetical order.
GList *tally_names(GHashTable *tally);
// NULL if the tally is empty. `weight` may be NULL.
Text tally_heaviest(GHashTable *tally, uint64_t *weight);
