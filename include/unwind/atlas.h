// From an address in a process to its Site, through the images of all mapped files.
#pragma once

#include "process/code_map.h"
#include "unwind/image.h"

#define ATLAS_CACHE_SLOTS ((size_t)1 << 14)

typedef struct {
    uint64_t address;
    uint64_t key; // the map's serial and the kind of site
    Site *site;
} AtlasSlot;

typedef struct {
    GHashTable *images_by_file; // by serial
    GHashTable *images_by_id;
    GHashTable *markers;
    AtlasSlot cache[ATLAS_CACHE_SLOTS];
} Atlas;

Atlas *atlas_create(void);
void atlas_destroy(Atlas *atlas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Atlas, atlas_destroy)

Image *atlas_image(Atlas *atlas, MappedFile *file);
// The image and link-time address of `address`, or NULL if no file is mapped there.
Image *atlas_resolve(Atlas *atlas, const CodeMap *map, uint64_t address, uint64_t *linked);
// NULL unless `address` is in a mapped file.
Site *atlas_find(Atlas *atlas, const CodeMap *map, uint64_t address, SiteKind kind);
// `name` must be a constant.
Site *atlas_marker(Atlas *atlas, const char *name);
// Every image. Sweeping ends the life of those that are idle, and of their sites.
GPtrArray *atlas_images(const Atlas *atlas);
void atlas_sweep(Atlas *atlas, uint64_t idle_time);

static inline AtlasSlot *atlas_slot(Atlas *atlas, uint64_t address, uint64_t key) {
    return &atlas->cache[((address + (key << 40)) * UINT64_C(0x9e3779b97f4a7c15)) >> 50];
}

Site *atlas_look_up_frame(Atlas *atlas, const CodeMap *map, uint64_t address);

// NULL unless `address` is a return point with an info table. Called for every frame.
static inline Site *atlas_find_frame(Atlas *atlas, const CodeMap *map, uint64_t address) {
    uint64_t key = map->serial << 1 | SITE_STG;
    const AtlasSlot *slot = atlas_slot(atlas, address, key);
    if (slot->address == address && slot->key == key)
        return slot->site->shape.type ? slot->site : NULL;
    return atlas_look_up_frame(atlas, map, address);
}
