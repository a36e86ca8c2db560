// The bands of a program's own heap profile, named as far as can be as our own censuses name them.
#pragma once

#include "eventlog/contents.h"

typedef struct {
    Recording *recording;
    GHashTable *by_label;
    bool has_addresses; // some labels are those of info tables, as with +RTS -hi
} CensusBands;

void census_bands_init(CensusBands *bands, Recording *recording);
void census_bands_clear(CensusBands *bands);
// Adds it if it is new.
const Location *census_bands_find(CensusBands *bands, const char *label);
// Names the band of the info table that an EVENT_INFO_TABLE describes, if there is one.
void census_bands_describe(CensusBands *bands, Cursor payload);
