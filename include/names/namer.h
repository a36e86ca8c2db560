// Names the locations of one file, from the best source that knows each.
#pragma once

#include "names/recovery/name_search.h"
#include "names/sibling/sibling.h"

typedef struct Namer Namer;

// Sources are read when first needed. `index` must outlive the namer.
Namer *namer_create(CodeIndex *index);
void namer_destroy(Namer *namer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Namer, namer_destroy)

// Takes over what a search has found. Locations named before may now get better names.
void namer_adopt(Namer *namer, FoundNames *found);
// Likewise for a sibling, which may be NULL.
void namer_adopt_sibling(Namer *namer, Sibling *sibling);
const Sibling *namer_sibling(const Namer *namer);
const CodeIndex *namer_index(const Namer *namer);
// Reads them all. Valid until more names are adopted.
NameSources *namer_sources(Namer *namer);
// The address of a function, or 0.
uint64_t namer_find_symbol(const Namer *namer, const char *symbol);

// The next symbol after `address`, or NULL.
const char *namer_symbol_above(Namer *namer, uint64_t address);

// What the info-table map has for exactly this code address.
bool namer_info_table_entry(Namer *namer, uint64_t code, IpeEntry *out);
// The code of the CAF or static function at `closure`, or 0 if there is none.
uint64_t namer_static_closure_code(Namer *namer, uint64_t closure);

// Sets the frames and role of a location whose file, offset, procedure and is_stg are set.
// With a NULL namer the location is spelled as unknown.
void namer_name(Namer *namer, Location *location);
// The same, but a large module is read on another thread. Returns false if the location is
// therefore named only by its module, and should be named again once there is news.
bool namer_name_without_waiting(Namer *namer, Location *location);
bool namer_has_news(const Namer *namer);
