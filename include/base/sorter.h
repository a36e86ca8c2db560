// Sorts more records than fit in memory. Those that compare equal keep their order.
#pragma once

#include "base/spill.h"

typedef struct Sorter Sorter;

Sorter *sorter_create(size_t record_size, GCompareFunc compare);
void sorter_add(Sorter *sorter, const void *record);
// Destroys the sorter, and returns the records in order.
Spill *sorter_finish(Sorter *sorter);
void sorter_destroy(Sorter *sorter);
