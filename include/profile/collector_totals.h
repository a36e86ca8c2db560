// The collector's samples, added up by what it was working on.
#pragma once

#include "profile/collector_frames.h"

// The names of CollectorFrames. Any may be NULL.
typedef struct {
    Text kind;
    Text phase;
    Text object;
    Text holder;
    Text asker;
    uint64_t weight;
} CollectorRow;

// A set of CollectorRow.
GHashTable *collector_totals_create(void);
void collector_totals_add(GHashTable *totals, const Sample *sample);

typedef enum {
    COLLECTOR_BY_PHASE = 1, // and by kind
    COLLECTOR_BY_OBJECT = 2,
    COLLECTOR_BY_HOLDER = 4,
    COLLECTOR_BY_ASKER = 8,
    COLLECTOR_BY_ALL = 15,
} CollectorKeys;

// Of CollectorRow, heaviest first, which borrow their names. They have only the names in `keys`,
// and are made of the rows that agree with `within` in the names in `same`.
GArray *collector_totals_by(GHashTable *totals, CollectorKeys keys, const CollectorRow *within,
                            CollectorKeys same);
// "mostly held by X" for a row by phase and object, or NULL if no holder has most of it.
char *collector_totals_describe_holder(GHashTable *totals, const CollectorRow *object);
