// Gives each site its named Location, once, and better names when a search finds them.
#pragma once

#include "code/image_cache.h"
#include "names/namer.h"
#include "profile/sample.h"

typedef struct Symbolizer Symbolizer;

// `sources` must outlive it.
Symbolizer *symbolizer_create(const SymbolSources *sources);
void symbolizer_destroy(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_destroy)

// How often a location has been named again, which replaces its frames.
uint64_t symbolizer_renames(const Symbolizer *symbolizer);
ImageCache *symbolizer_images(const Symbolizer *symbolizer);
// Valid until a sweep drops the site's image. After symbolizer_set_sink, this never waits for a
// module to be read, so the name may be provisional.
const Location *symbolizer_location(Symbolizer *symbolizer, const Site *site);
// For the info pointer of a closure or frame, as linked. The name is not a provisional one.
const Location *symbolizer_code_location(Symbolizer *symbolizer, Image *image, uint64_t code);
// Likewise for a CAF or a static function, by the address of its closure; otherwise NULL.
const Location *symbolizer_static_closure_location(Symbolizer *symbolizer, Image *image,
                                                   uint64_t closure);
// A new reference to the Haskell type of the closures with this code, or NULL.
Text symbolizer_closure_type(Symbolizer *symbolizer, Image *image, uint64_t code);
// What the info-table map has for exactly this site.
bool symbolizer_info_table_entry(Symbolizer *symbolizer, const Site *site, IpeEntry *out);
// A location with no file and a copy of `frame`. Frames with equal names get the same one.
const Location *symbolizer_named_location(Symbolizer *symbolizer, const Frame *frame);

#define MAX_DERIVING_SITES 8

// A frame that is no code, but whose name follows from the names of some. It is compared as bytes.
typedef struct Derivation Derivation;
struct Derivation {
    // Sets the location's one frame, and its role. `from` has the locations of the sites.
    void (*name)(const Derivation *derivation, const Location *const *from, Location *out);
    uint64_t detail;
    const Site *sites[MAX_DERIVING_SITES]; // one or more of one image, and then NULLs
};

// It has no file, lasts as long as those of its sites, and is named again when they are.
const Location *symbolizer_derived_location(Symbolizer *symbolizer, const Derivation *derivation);

// Forgets the images that have not been used for `idle_time`.
void symbolizer_sweep(Symbolizer *symbolizer, uint64_t idle_time);
const Location *symbolizer_pseudo_location(Symbolizer *symbolizer, const char *name);
const Location *symbolizer_kernel_location(Symbolizer *symbolizer, uint64_t address);
// Starts the search for the image's names, if it has not begun. NULL if the file is unreadable.
Namer *symbolizer_namer(Symbolizer *symbolizer, Image *image);

// From now on `sink` is told of each location that is renamed.
void symbolizer_set_sink(Symbolizer *symbolizer, const Sink *sink);
// Takes up the results of finished searches.
// Returns a file still being searched, or NULL.
const char *symbolizer_update(Symbolizer *symbolizer);
bool symbolizer_is_searching(Symbolizer *symbolizer, Image *image);
// Waits for the search for one image's names, or for all.
void symbolizer_wait_for(Symbolizer *symbolizer, Image *image);
void symbolizer_finish(Symbolizer *symbolizer);
