// How well a profile's Haskell code is named. Every command reports the same figure: of the weight
// of the samples that have a Haskell frame, the share whose innermost one has each kind of name.
#pragma once

#include "profile/sample.h"

typedef enum {
    NAMED_BY_SOURCE,  // Pricing.quote
    NAMED_AS_PRIVATE, // Pricing (private 3fa1), with or without a ~
    NAMED_BY_MODULE,  // Pricing (local code), or ~Pricing
    NAMED_BY_ADDRESS,
    NAMING_COUNT,
} Naming;

typedef struct {
    uint64_t total;
    uint64_t weights[NAMING_COUNT];
} NameShares;

void name_shares_add(NameShares *shares, const Sample *sample);
double name_shares_percent(const NameShares *shares, Naming naming);
// "62% named, 35% private, 3% by module only". NULL if no sample had a Haskell frame.
char *name_shares_describe(const NameShares *shares);

// The same while sampling, when a location may get a better name after its samples were counted.
GHashTable *name_tally_create(void);

void name_tally_add(GHashTable *tally, const Sample *sample);
void name_tally_rename(GHashTable *tally, const Location *location);
NameShares name_tally_shares(GHashTable *tally);
