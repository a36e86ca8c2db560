// Any eventlog as lines, each with the time to the next event on its capability.
#pragma once

#include "eventlog/event_reader.h"

typedef struct {
    const char *match;
    uint64_t from;
    uint64_t to; // 0 for the end
    uint64_t lookahead;
    bool sorts;
} ListingOptions;

// The reader must be one that can be read repeatedly.
bool event_listing_print(EventReader *reader, const ListingOptions *options, GError **error);
