// Each census of a snapshot event counts a whole state, so to add up two would count most of it
// twice. Whoever totals such an event keeps one census in each of its slots, such as a process.
#pragma once

#include "base/base.h"

#define LATEST_CENSUS UINT64_MAX

typedef enum {
    CENSUS_PASSED_OVER,
    CENSUS_STANDS,   // it is the slot's already
    CENSUS_REPLACES, // it is the slot's from now on, so what was counted there before is void
} CensusVerdict;

// Offers the census taken at `time`. A slot keeps the one nearest to `wanted`, or the first of two
// that are as near. `chosen` is a table with direct keys and values, which starts empty.
CensusVerdict census_offer(GHashTable *chosen, uint64_t slot, uint64_t time, uint64_t wanted);
// The time of the slot's census. False if it has none.
bool census_of_slot(GHashTable *chosen, uint64_t slot, uint64_t *time);
