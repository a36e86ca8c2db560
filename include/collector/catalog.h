// Gives each site its named Location, once, and better names when a search finds them.
#pragma once

#include "names/namer.h"
#include "profile/sample.h"
#include "unwind/atlas.h"

typedef struct Catalog Catalog;

// `sources` must outlive it.
Catalog *catalog_create(const SymbolSources *sources);
void catalog_destroy(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_destroy)

Atlas *catalog_atlas(const Catalog *catalog);
const Location *catalog_name_site(Catalog *catalog, Site *site);
const Location *catalog_marker(Catalog *catalog, const char *name);
const Location *catalog_kernel_location(Catalog *catalog, uint64_t address);
// Starts the search for the image's names, if it has not begun. NULL if the file is unreadable.
Namer *catalog_namer(Catalog *catalog, Image *image);

// From now on `sink` is told of each location that is renamed, and `counts` follows the leaves.
void catalog_report_to(Catalog *catalog, const Sink *sink, SampleCounts *counts);
// Takes up the results of finished searches.
// Returns a file still being searched, or NULL.
const char *catalog_update(Catalog *catalog);
bool catalog_is_searching(Catalog *catalog, Image *image);
// Waits for the search for one image's names, or for all.
void catalog_wait_for(Catalog *catalog, Image *image);
void catalog_finish(Catalog *catalog);

static inline const Location *catalog_location(Catalog *catalog, Site *site) {
    return site->location ? site->location : catalog_name_site(catalog, site);
}
