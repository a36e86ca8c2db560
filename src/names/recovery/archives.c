// A machine may have several compilers, even of one version, whose libraries go by the same names.
// One library of the wrong compiler contradicts all the right ones that refer to it. So each
// installation is first judged by whether its runtime is in the binary.
#include "names/recovery/archives.h"

#include "base/files.h"
#include "names/recovery/archive_match.h"
#include "names/recovery/archive_search.h"
#include "names/recovery/objects.h"

#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define SIGNATURE_SEARCH_BYTES (2 * MIB)
#define RUNTIME_LIBRARY "libHSrts"
// A runtime has about four times as much code. Those of different versions share far less.
#define CONVINCING_RUNTIME_BYTES (64 * KIB)

typedef struct {
    const FoundFile *file;
    Bytes contents;
} Candidate;

// GHC signs its objects, unless a distribution has stripped them.
static bool is_signed_by_other_compiler(Bytes archive, const char *version) {
    size_t searched = MIN(archive.size, SIGNATURE_SEARCH_BYTES);
    const char *signature = memmem(archive.data, searched, "\0GHC ", 5);
    if (!signature)
        signature = memmem(archive.data + archive.size - searched, searched, "\0GHC ", 5);
    size_t room =
        signature ? archive.size - (size_t)((const uint8_t *)signature + 5 - archive.data) : 0;
    return room > strlen(version) && g_ascii_isdigit(signature[5]) &&
           memcmp(signature + 5, version, strlen(version) + 1) != 0;
}

static char *library_name(const FoundFile *file) {
    char *name =
        g_str_has_suffix(file->path, ".a") ? g_path_get_basename(file->path) : g_strdup(file->path);
    if (g_str_has_prefix(name, RUNTIME_LIBRARY))
        name[strlen(RUNTIME_LIBRARY)] = '\0';
    return name;
}

static void candidate_clear(void *candidate) {
    unmap_file(&((Candidate *)candidate)->contents);
}

static int open_archive(const FoundFile *file, uid_t owner, struct stat *status) {
    uid_t self = files_act_as(file->is_targets ? owner : geteuid());
    auto_fd fd = open_regular_file(file->root, file->path);
    files_act_as(self);
    bool is_usable = fd >= 0 && fstat(fd, status) == 0 && !file_is_mostly_holes(status) &&
                     (!file->is_targets || file_is_trusted_by(status, owner));
    return is_usable ? fd_steal(&fd) : -1;
}

Archives archives_open(const GArray *files, const char *version, uid_t owner) {
    Archives archives = {g_array_new(false, false, sizeof(Candidate))};
    g_array_set_clear_func(archives.candidates, candidate_clear);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++) {
        Candidate candidate = {&g_array_index(files, FoundFile, i)};
        struct stat status;
        auto_fd fd = open_archive(candidate.file, owner, &status);
        if (fd < 0 ||
            !g_hash_table_add(seen, g_strdup_printf("%lu %lu", status.st_dev, status.st_ino)) ||
            !map_file(fd, &candidate.contents))
            continue;
        if (is_signed_by_other_compiler(candidate.contents, version)) {
            candidate_clear(&candidate);
            continue;
        }
        release_pages(candidate.contents);
        g_autofree char *name = library_name(candidate.file);
        archives.identity += XXH3_64bits_withSeed(
            name, strlen(name), (uint64_t)(status.st_size ^ status.st_mtime << 24));
        g_array_append_val(archives.candidates, candidate);
    }
    return archives;
}

void archives_clear(Archives *archives) {
    g_array_unref(archives->candidates);
}

// If this is an installation's runtime, the length of the path that all its libraries start with.
static size_t installation_length(const FoundFile *file) {
    g_autofree char *name = library_name(file);
    const char *directory = g_strrstr(file->path, "/rts");
    return directory && strcmp(name, RUNTIME_LIBRARY) == 0 ? (size_t)(directory + 1 - file->path)
                                                           : 0;
}

static bool is_installed_with(const FoundFile *file, const FoundFile *runtime) {
    size_t length = installation_length(runtime);
    return length > 0 && file->root == runtime->root &&
           strncmp(file->path, runtime->path, length) == 0;
}

static const FoundFile *find_own_runtime(const GArray *candidates, const Binary *binary) {
    const FoundFile *best = NULL;
    uint64_t most = CONVINCING_RUNTIME_BYTES;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        if (installation_length(candidate->file) == 0)
            continue;
        g_autoptr(GArray) objects = g_array_new(false, false, sizeof(Object));
        objects_read(candidate->contents, objects);
        uint64_t bytes = archive_match(binary, objects, NULL);
        if (bytes > most) {
            best = candidate->file;
            most = bytes;
        }
    }
    return best;
}

GArray *archives_choose(const Archives *archives, const Binary *binary) {
    const GArray *candidates = archives->candidates;
    const FoundFile *own = find_own_runtime(candidates, binary);
    g_autoptr(GPtrArray) foreign = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++) {
        const FoundFile *file = g_array_index(candidates, Candidate, i).file;
        if (file != own && installation_length(file) > 0)
            g_ptr_array_add(foreign, (void *)file);
    }
    GArray *objects = g_array_new(false, false, sizeof(Object));
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        bool is_foreign = false;
        FOR_EACH (const FoundFile *, runtime, foreign)
            is_foreign |=
                candidate->file == runtime || (is_installed_with(candidate->file, runtime) &&
                                               !(own && is_installed_with(candidate->file, own)));
        g_autofree char *name = library_name(candidate->file);
        guint before = objects->len;
        if (!is_foreign && !g_hash_table_contains(taken, name))
            objects_read(candidate->contents, objects);
        for (guint added = before; added < objects->len; added++)
            g_array_index(objects, Object, added).is_mapped = true;
        release_pages(candidate->contents);
        // A damaged copy of a library must not keep a sound one out.
        if (objects->len > before)
            g_hash_table_add(taken, g_steal_pointer(&name));
    }
    return objects;
}
