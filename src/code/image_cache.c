#include "code/image_cache.h"

#include "base/clock.h"
#include "base/files.h"
#include "binary/debug_file.h"

// Past these, an image is dropped and built again on demand.
#define MAX_SITES_PER_IMAGE 250000
#define MAX_IMAGES 512

ImageCache *image_cache_create(void) {
    ImageCache *cache = g_new0(ImageCache, 1);
    cache->images_by_file = g_hash_table_new(NULL, NULL);
    cache->images_by_id =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_destroy);
    cache->pseudo_sites = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    cache->by_number = g_ptr_array_new();
    g_ptr_array_add(cache->by_number, cache); // pseudo frames take the place of image 0
    return cache;
}

void image_cache_destroy(ImageCache *cache) {
    if (!cache)
        return;
    g_hash_table_unref(cache->images_by_file);
    g_hash_table_unref(cache->images_by_id);
    g_hash_table_unref(cache->pseudo_sites);
    g_ptr_array_unref(cache->by_number);
    g_free(cache);
}

// Anyone can give a file any build id, so only one owner's copies of a program share an image.
// Containers often share an owner, so there it must also be one inode with one change time.
// Containers made from one image have those in common, and differ only in the device.
static char *image_key(const MappedFile *file, Binary *binary) {
    if (!binary)
        return g_strdup_printf("unread %s", file->path);
    const struct stat *status = binary_status(binary);
    bool is_contained = file->root != OWN_ROOT;
    return g_strdup_printf("%s %zu %u %ju %" PRIu64, binary_id(binary),
                           binary_contents(binary).size, status->st_uid,
                           is_contained ? (uintmax_t)status->st_ino : 0,
                           is_contained ? nanoseconds_of(status->st_ctim) : 0);
}

static Image *open_image(ImageCache *cache, MappedFile *file) {
    g_autoptr(Binary) binary = mapped_file_binary(file);
    g_autofree char *key = image_key(file, binary);
    Image *image = g_hash_table_lookup(cache->images_by_id, key);
    if (image && image->index && mapped_file_changed(image->file)) {
        g_free(key);
        key = g_strdup_printf("file %" PRIu64, file->serial);
        image = g_hash_table_lookup(cache->images_by_id, key);
    }
    if (image)
        return image;
    Binary *debug_file = binary ? debug_file_find(binary, file->root, file->path) : NULL;
    if (debug_file)
        binary_adopt_debug_file(binary, debug_file);
    image = image_create(file, g_steal_pointer(&binary));
    if (!g_ptr_array_find(cache->by_number, NULL, &image->number)) {
        image->number = cache->by_number->len;
        g_ptr_array_add(cache->by_number, NULL);
    }
    cache->by_number->pdata[image->number] = image;
    g_hash_table_insert(cache->images_by_id, g_steal_pointer(&key), image);
    return image;
}

Image *image_cache_image(ImageCache *cache, MappedFile *file) {
    Image *image = g_hash_table_lookup(cache->images_by_file, as_key(file->serial));
    if (!image) {
        image = open_image(cache, file);
        g_hash_table_insert(cache->images_by_file, as_key(file->serial), image);
    }
    image->last_used = clock_now();
    return image;
}

Image *image_cache_resolve(ImageCache *cache, const CodeMap *map, uint64_t address,
                           uint64_t *linked) {
    const Mapping *mapping = code_map_find(map, address);
    if (!mapping || !mapping->file)
        return NULL;
    Image *image = image_cache_image(cache, mapping->file);
    *linked = address - mapping->start + mapping->offset;
    return !image->index || binary_address_of_offset(image->index->binary, *linked, linked) ? image
                                                                                            : NULL;
}

Site *image_cache_find(ImageCache *cache, const CodeMap *map, uint64_t address, SiteKind kind) {
    uint64_t key = map->serial << 1 | kind;
    SiteSlot *slot = image_cache_slot(cache, address, key);
    if (slot->address == address && slot->key == key)
        return slot->site;
    uint64_t linked;
    Image *image = image_cache_resolve(cache, map, address, &linked);
    if (!image)
        return NULL;
    *slot = (SiteSlot){address, key, image_site(image, linked, kind)};
    return slot->site;
}

// A scan tries many words that are no frames, and those get no site.
Site *image_cache_look_up_frame(ImageCache *cache, const CodeMap *map, uint64_t address) {
    uint64_t linked;
    const Image *image = address % SMALLEST_CODE_ALIGNMENT == 0
                             ? image_cache_resolve(cache, map, address, &linked)
                             : NULL;
    if (!image || !image->index)
        return NULL;
    Memory memory = binary_memory(image->index->binary);
    Site *site = info_frame_shape(&memory, linked).type
                     ? image_cache_find(cache, map, address, SITE_STG)
                     : NULL;
    return site && site->shape.type ? site : NULL;
}

Site *image_cache_pseudo_site(ImageCache *cache, const char *name) {
    Site *site = g_hash_table_lookup(cache->pseudo_sites, name);
    if (!site) {
        site = g_new0(Site, 1);
        site->pseudo_name = name;
        site->number = g_hash_table_size(cache->pseudo_sites);
        g_hash_table_insert(cache->pseudo_sites, (char *)name, site);
    }
    return site;
}

static bool is_stale(const Image *image, uint64_t used_before) {
    return image->last_used < used_before || image_site_count(image) > MAX_SITES_PER_IMAGE ||
           (image->index && mapped_file_changed(image->file));
}

// Emptying the cache makes every image that is in use show it before the next sweep.
void image_cache_sweep(ImageCache *cache, uint64_t idle_time,
                       void (*drop)(void *context, const Image *image), void *context) {
    if (g_hash_table_size(cache->images_by_id) > MAX_IMAGES)
        idle_time /= 16;
    uint64_t now = clock_now();
    uint64_t used_before = now - MIN(idle_time, now);
    memset(cache->slots, 0, sizeof cache->slots);
    g_autoptr(GHashTable) stale =
        g_hash_table_new_full(NULL, NULL, (GDestroyNotify)image_destroy, NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, cache->images_by_id);
    for (void *key, *image; g_hash_table_iter_next(&iterator, &key, &image);) {
        if (is_stale(image, used_before)) {
            if (drop)
                drop(context, image);
            cache->by_number->pdata[((const Image *)image)->number] = NULL;
            g_hash_table_iter_steal(&iterator);
            g_hash_table_add(stale, image);
            g_free(key);
        }
    }
    // One image may be reached from ever more files, as when a container is started again.
    bool is_crowded = g_hash_table_size(cache->images_by_file) > 8 * MAX_IMAGES;
    g_hash_table_iter_init(&iterator, cache->images_by_file);
    for (void *image; g_hash_table_iter_next(&iterator, NULL, &image);) {
        if (is_crowded || g_hash_table_contains(stale, image))
            g_hash_table_iter_remove(&iterator);
    }
}
