#include "profile/name_shares.h"

typedef struct {
    uint64_t weight;
    Naming naming;
} Counted;

static Naming frame_naming(const Frame *frame) {
    if (frame->quality == NAME_EXACT || frame->quality == NAME_UNKNOWN)
        return frame->quality == NAME_EXACT ? NAMED_BY_SOURCE : NAMED_BY_ADDRESS;
    return frame_is_private(frame) ? NAMED_AS_PRIVATE : NAMED_BY_MODULE;
}

static const Location *innermost_haskell(const Sample *sample) {
    for (size_t i = sample->activity == ACTIVITY_GC ? 0 : sample->depth; i-- > 0;) {
        if (location_innermost(sample->stack[i])->kind == FRAME_HASKELL &&
            !sample->stack[i]->is_inferred)
            return sample->stack[i];
    }
    return NULL;
}

void name_shares_add(NameShares *shares, const Sample *sample) {
    const Location *location = innermost_haskell(sample);
    if (!location)
        return;
    shares->total += sample->weight;
    shares->weights[frame_naming(location_innermost(location))] += sample->weight;
}

double name_shares_percent(const NameShares *shares, Naming naming) {
    return percent_of(shares->weights[naming], shares->total);
}

char *name_shares_describe(const NameShares *shares) {
    static const char *const words[NAMING_COUNT] = {"named", "private", "by module only",
                                                    "by address only"};
    if (shares->total == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (Naming naming = 0; naming < NAMING_COUNT; naming++) {
        double percent = name_shares_percent(shares, naming);
        if (naming == NAMED_BY_SOURCE || percent > 0.5)
            g_string_append_printf(text, "%s%.0f%% %s", text->len ? ", " : "", percent,
                                   words[naming]);
    }
    return g_string_free(text, false);
}

// Of Counted by the location's id, since the location itself may be freed.
GHashTable *name_tally_create(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void name_tally_add(GHashTable *tally, const Sample *sample) {
    const Location *location = innermost_haskell(sample);
    if (!location)
        return;
    Counted *counted = table_slot(tally, as_key(location->id), sizeof *counted);
    if (counted->weight == 0)
        counted->naming = frame_naming(location_innermost(location));
    counted->weight += sample->weight;
}

void name_tally_rename(GHashTable *tally, const Location *location) {
    Counted *counted = g_hash_table_lookup(tally, as_key(location->id));
    if (counted)
        counted->naming = frame_naming(location_innermost(location));
}

NameShares name_tally_shares(GHashTable *tally) {
    NameShares shares = {0};
    FOR_EACH_VALUE (const Counted *, counted, tally) {
        shares.total += counted->weight;
        shares.weights[counted->naming] += counted->weight;
    }
    return shares;
}
