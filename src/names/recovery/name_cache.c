#include "names/recovery/name_cache.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/invoker.h"

#include <glib/gstdio.h>
#include <xxhash.h>

#define MAX_CACHE_BYTES (512 * MIB)
#define SUFFIX ".names"

typedef struct {
    uint64_t changed;
    uint64_t size;
    const char *name;
} CacheEntry;

static bool is_ours(const char *path) {
    g_autofree char *existing = g_strdup(path);
    struct stat status;
    while (stat(existing, &status) != 0) {
        g_autofree char *child = existing;
        existing = g_path_get_dirname(child);
        if (strcmp(existing, child) == 0)
            return false;
    }
    return status.st_uid == geteuid() || status.st_uid == 0;
}

// Under sudo the environment may name the user's cache, which root must neither trust nor litter.
static char *cache_directory(void) {
    g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), "ghc-spy", NULL);
    if (is_ours(usual))
        return g_steal_pointer(&usual);
    g_autofree char *home = NULL;
    g_free(invoker_name((Invoker){geteuid()}, &home));
    return g_build_filename(home ? home : "/nonexistent", ".cache", "ghc-spy", NULL);
}

static void release_mapping(void *mapped) {
    unmap_file(mapped);
    g_free(mapped);
}

static char *suffix_for(const GPtrArray *paths) {
    uint64_t hash = 0;
    for (guint i = 0; paths && i < paths->len; i++) {
        g_autofree char *absolute = g_canonicalize_filename(paths->pdata[i], NULL);
        hash = XXH3_64bits_withSeed(absolute, strlen(absolute), hash);
    }
    return paths ? g_strdup_printf("-%016" PRIx64 SUFFIX, hash) : g_strdup(SUFFIX);
}

static char *entry_path(const char *directory, Binary *binary, bool is_contained,
                        const GPtrArray *paths) {
    g_autofree char *suffix = suffix_for(paths);
    const struct stat *status = binary_status(binary);
    g_autofree char *file = is_contained
                                ? g_strdup_printf("-%ju-%" PRIu64, (uintmax_t)status->st_ino,
                                                  nanoseconds_of(status->st_ctim))
                                : g_strdup("");
    return g_strdup_printf("%s/%s-%u%s%s", directory, binary_id(binary), status->st_uid, file,
                           suffix);
}

static RecoveredNames *load(Binary *binary, bool is_contained, const GPtrArray *paths) {
    g_autofree char *directory = cache_directory();
    g_autofree char *path = entry_path(directory, binary, is_contained, paths);
    auto_fd fd = open_regular_file(OWN_ROOT, path);
    Bytes mapped;
    if (fd < 0 || !map_file(fd, &mapped))
        return NULL;
    g_autoptr(GBytes) encoded = g_bytes_new_with_free_func(
        mapped.data, mapped.size, release_mapping, g_memdup2(&mapped, sizeof mapped));
    RecoveredNames *names = recovered_names_decode(encoded);
    release_pages(mapped);
    return names;
}

RecoveredNames *name_cache_load(Binary *binary, bool is_contained, const GPtrArray *paths) {
    RecoveredNames *names = is_contained ? load(binary, true, paths) : NULL;
    names = names ? names : load(binary, false, paths);
    return names || !paths ? names : name_cache_load(binary, is_contained, NULL);
}

static void remove_oldest(const char *directory) {
    g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, directory);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(CacheEntry));
    uint64_t total = 0;
    FOR_EACH (const char *, name, names) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (!g_str_has_suffix(name, SUFFIX) || stat(path, &status) != 0)
            continue;
        CacheEntry entry = {(uint64_t)status.st_mtime, (uint64_t)status.st_size, name};
        g_array_append_val(entries, entry);
        total += entry.size;
    }
    g_array_sort(entries, compare_leading_key);
    for (guint i = 0; i + 1 < entries->len && total > MAX_CACHE_BYTES; i++) {
        g_autofree char *path =
            g_build_filename(directory, g_array_index(entries, CacheEntry, i).name, NULL);
        total -= g_array_index(entries, CacheEntry, i).size;
        g_unlink(path);
    }
}

void name_cache_store(Binary *binary, bool is_contained, const GPtrArray *paths, GBytes *encoded) {
    g_autofree char *directory = cache_directory();
    g_autofree char *path = entry_path(directory, binary, is_contained, paths);
    size_t size;
    const char *data = g_bytes_get_data(encoded, &size);
    if (g_mkdir_with_parents(directory, 0700) == 0 &&
        g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
                                 NULL))
        remove_oldest(directory);
}
