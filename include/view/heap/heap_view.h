// One census of a heap, on standard output.
#pragma once

#include "heap/census.h"

typedef struct {
    CensusKey key;
    uint64_t limit; // of the lines in each table; 0 for what fits one screen
} HeapViewOptions;

void heap_print_text(const HeapCensus *census, const HeapViewOptions *options);
void heap_print_json(const HeapCensus *census);
