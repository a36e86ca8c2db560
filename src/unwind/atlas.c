#include "unwind/atlas.h"

#include "base/clock.h"
#include "binary/debug_file.h"

// Past these, an image is dropped and built again on demand.
#define MAX_SITES_PER_IMAGE 250000
#define MAX_IMAGES 512

static void marker_destroy(void *site) {
    location_destroy(((Site *)site)->location);
    g_free(site);
}

Atlas *atlas_create(void) {
    Atlas *atlas = g_new0(Atlas, 1);
    atlas->images_by_file = g_hash_table_new(NULL, NULL);
    atlas->images_by_id =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_destroy);
    atlas->markers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, marker_destroy);
    return atlas;
}

void atlas_destroy(Atlas *atlas) {
    if (!atlas)
        return;
    g_hash_table_unref(atlas->images_by_file);
    g_hash_table_unref(atlas->images_by_id);
    g_hash_table_unref(atlas->markers);
    g_free(atlas);
}

// The size tells a stripped file from its twin.
static char *image_key(const MappedFile *file, Binary *binary) {
    if (!binary)
        return g_strdup_printf("unread %s", file->path);
    return g_strdup_printf("%s %zu", binary_id(binary), binary_contents(binary).size);
}

static Image *open_image(Atlas *atlas, MappedFile *file) {
    g_autoptr(Binary) binary =
        file->fd < 0 || mapped_file_changed(file) ? NULL : binary_open(file->fd);
    g_autofree char *key = image_key(file, binary);
    Image *image = g_hash_table_lookup(atlas->images_by_id, key);
    if (image && image->index && mapped_file_changed(image->file)) {
        g_free(key);
        key = g_strdup_printf("file %" PRIu64, file->serial);
        image = g_hash_table_lookup(atlas->images_by_id, key);
    }
    if (image)
        return image;
    Binary *debug_file = binary ? debug_file_find(binary, file->root, file->path) : NULL;
    if (debug_file)
        binary_adopt_debug_file(binary, debug_file);
    image = image_create(file, g_steal_pointer(&binary));
    g_hash_table_insert(atlas->images_by_id, g_steal_pointer(&key), image);
    return image;
}

Image *atlas_image(Atlas *atlas, MappedFile *file) {
    Image *image = g_hash_table_lookup(atlas->images_by_file, as_key(file->serial));
    if (!image) {
        image = open_image(atlas, file);
        g_hash_table_insert(atlas->images_by_file, as_key(file->serial), image);
    }
    image->last_used = clock_now();
    return image;
}

Image *atlas_resolve(Atlas *atlas, const CodeMap *map, uint64_t address, uint64_t *linked) {
    const Mapping *mapping = code_map_find(map, address);
    if (!mapping || !mapping->file)
        return NULL;
    Image *image = atlas_image(atlas, mapping->file);
    *linked = address - mapping->start + mapping->offset;
    return !image->index || binary_address_of_offset(image->index->binary, *linked, linked) ? image
                                                                                            : NULL;
}

Site *atlas_find(Atlas *atlas, const CodeMap *map, uint64_t address, SiteKind kind) {
    uint64_t key = map->serial << 1 | kind;
    AtlasSlot *slot = atlas_slot(atlas, address, key);
    if (slot->address == address && slot->key == key)
        return slot->site;
    uint64_t linked;
    Image *image = atlas_resolve(atlas, map, address, &linked);
    if (!image)
        return NULL;
    *slot = (AtlasSlot){address, key, image_site(image, linked, kind)};
    return slot->site;
}

// A scan tries many words that are no frames, and those get no site.
Site *atlas_look_up_frame(Atlas *atlas, const CodeMap *map, uint64_t address) {
    uint64_t linked;
    const Image *image = address % WORD == 0 ? atlas_resolve(atlas, map, address, &linked) : NULL;
    if (!image || !image->index)
        return NULL;
    Memory memory = binary_memory(image->index->binary);
    Site *site =
        info_frame_shape(&memory, linked).type ? atlas_find(atlas, map, address, SITE_STG) : NULL;
    return site && site->shape.type ? site : NULL;
}

Site *atlas_marker(Atlas *atlas, const char *name) {
    Site *site = g_hash_table_lookup(atlas->markers, name);
    if (!site) {
        site = g_new0(Site, 1);
        site->marker = name;
        g_hash_table_insert(atlas->markers, (char *)name, site);
    }
    return site;
}

GPtrArray *atlas_images(const Atlas *atlas) {
    GPtrArray *images = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, atlas->images_by_id);
    for (void *image; g_hash_table_iter_next(&iterator, NULL, &image);)
        g_ptr_array_add(images, image);
    return images;
}

static bool is_stale(const Image *image, uint64_t used_before) {
    return image->last_used < used_before || image_site_count(image) > MAX_SITES_PER_IMAGE ||
           (image->index && mapped_file_changed(image->file));
}

// Emptying the cache makes every image that is in use show it before the next sweep.
void atlas_sweep(Atlas *atlas, uint64_t idle_time) {
    if (g_hash_table_size(atlas->images_by_id) > MAX_IMAGES)
        idle_time /= 16;
    uint64_t now = clock_now();
    uint64_t used_before = now - MIN(idle_time, now);
    memset(atlas->cache, 0, sizeof atlas->cache);
    g_autoptr(GHashTable) stale =
        g_hash_table_new_full(NULL, NULL, (GDestroyNotify)image_destroy, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, atlas->images_by_id);
    for (void *key, *image; g_hash_table_iter_next(&iterator, &key, &image);) {
        if (is_stale(image, used_before)) {
            g_hash_table_iter_steal(&iterator);
            g_hash_table_add(stale, image);
            g_free(key);
        }
    }
    // One image may be reached from ever more files, as when a container is started again.
    bool is_crowded = g_hash_table_size(atlas->images_by_file) > 8 * MAX_IMAGES;
    g_hash_table_iter_init(&iterator, atlas->images_by_file);
    for (void *image; g_hash_table_iter_next(&iterator, NULL, &image);) {
        if (is_crowded || g_hash_table_contains(stale, image))
            g_hash_table_iter_remove(&iterator);
    }
}
