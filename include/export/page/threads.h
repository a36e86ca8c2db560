// The entries of the page's thread picker.
#pragma once

#include "profile/selection.h"

typedef struct {
    Text name;
    Text label;
    uint64_t weight;
} PageThread;

typedef struct {
    GArray *entries;     // of PageThread
    GHashTable *numbers; // by name
    GHashTable *seen;    // the threads met so far, with their numbers
} PageThreads;

void page_threads_init(PageThreads *threads);
void page_threads_clear(PageThreads *threads);

// The number of the entry of that name, which is added if need be. `label` may be NULL.
uint32_t page_threads_named(PageThreads *threads, Text name, Text label);
// The number of the sample's thread, to which its weight is added.
uint32_t page_threads_add(PageThreads *threads, const Sample *sample, bool names_process);
// Keeps the `most` heaviest. The rest share an entry for each label, so that they can still be
// searched for. Returns each entry's new number.
uint32_t *page_threads_reduce(PageThreads *threads, size_t most);
