// From an address in a process to its Site, through the cache of all mapped files.
#pragma once

#include "code/image.h"
#include "process/code_map.h"

#define SITE_CACHE_SLOTS ((size_t)1 << 14)

typedef struct {
    uint64_t address;
    uint64_t key; // the map's serial and the kind of site
    Site *site;
} SiteSlot;

typedef struct {
    GHashTable *images_by_file; // by serial
    GHashTable *images_by_id;
    GHashTable *pseudo_sites;
    GPtrArray *by_number; // NULL where a number is free
    SiteSlot slots[SITE_CACHE_SLOTS];
} ImageCache;

ImageCache *image_cache_create(void);
void image_cache_destroy(ImageCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImageCache, image_cache_destroy)

Image *image_cache_image(ImageCache *cache, MappedFile *file);
// The image and link-time address of `address`, or NULL if no file is mapped there.
Image *image_cache_resolve(ImageCache *cache, const CodeMap *map, uint64_t address,
                           uint64_t *linked);
// NULL unless `address` is in a mapped file.
Site *image_cache_find(ImageCache *cache, const CodeMap *map, uint64_t address, SiteKind kind);
// `name` must be a constant.
Site *image_cache_pseudo_site(ImageCache *cache, const char *name);
// Ends the life of idle images, and of their sites. `drop`, which may be NULL, is first told of
// each.
void image_cache_sweep(ImageCache *cache, uint64_t idle_time,
                       void (*drop)(void *context, const Image *image), void *context);

static inline SiteSlot *image_cache_slot(ImageCache *cache, uint64_t address, uint64_t key) {
    return &cache->slots[((address + (key << 40)) * UINT64_C(0x9e3779b97f4a7c15)) >> 50];
}

Site *image_cache_look_up_frame(ImageCache *cache, const CodeMap *map, uint64_t address);

// NULL unless `address` is a return point with an info table. Called for every frame.
static inline Site *image_cache_find_frame(ImageCache *cache, const CodeMap *map,
                                           uint64_t address) {
    uint64_t key = map->serial << 1 | SITE_STG;
    const SiteSlot *slot = image_cache_slot(cache, address, key);
    if (slot->address == address && slot->key == key)
        return slot->site->shape.type ? slot->site : NULL;
    return image_cache_look_up_frame(cache, map, address);
}
