#include "profile/tally.h"

GHashTable *tally_create(void) {
    return g_hash_table_new_full(NULL, NULL, text_destroy, NULL);
}

uint64_t tally_of(GHashTable *tally, Text name) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(tally, name));
}

uint64_t tally_add(GHashTable *tally, Text name, uint64_t weight) {
    uint64_t sum = tally_of(tally, name) + weight;
    g_hash_table_insert(tally, (void *)text_ref(name), as_key(sum));
    return sum;
}

uint64_t tally_sum(GHashTable *tally) {
    uint64_t sum = 0;
    FOR_EACH_VALUE (void *, value, tally)
        sum += GPOINTER_TO_SIZE(value);
    return sum;
}

Text tally_heaviest(GHashTable *tally, uint64_t *weight) {
    Text heaviest = NULL;
    uint64_t most = 0;
    FOR_EACH_ENTRY (name, value, tally) {
        int order = COMPARE(GPOINTER_TO_SIZE(value), most);
        if (!heaviest || order > 0 || (order == 0 && g_strcmp0(name, heaviest) < 0)) {
            heaviest = name;
            most = GPOINTER_TO_SIZE(value);
        }
    }
    if (weight)
        *weight = most;
    return heaviest;
}

GList *tally_names(GHashTable *tally) {
    return g_list_sort(g_hash_table_get_keys(tally), (GCompareFunc)g_strcmp0);
}
