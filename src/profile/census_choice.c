#include "profile/census_choice.h"

static uint64_t distance(uint64_t a, uint64_t b) {
    return MAX(a, b) - MIN(a, b);
}

CensusVerdict census_offer(GHashTable *chosen, uint64_t slot, uint64_t time, uint64_t wanted) {
    void *held;
    if (g_hash_table_lookup_extended(chosen, as_key(slot), NULL, &held) &&
        distance(GPOINTER_TO_SIZE(held), wanted) <= distance(time, wanted))
        return held == as_key(time) ? CENSUS_STANDS : CENSUS_PASSED_OVER;
    g_hash_table_insert(chosen, as_key(slot), as_key(time));
    return CENSUS_REPLACES;
}

bool census_of_slot(GHashTable *chosen, uint64_t slot, uint64_t *time) {
    void *value = NULL;
    bool has_one = g_hash_table_lookup_extended(chosen, as_key(slot), NULL, &value);
    *time = GPOINTER_TO_SIZE(value);
    return has_one;
}
