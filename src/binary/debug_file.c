// The places are those in which GDB looks; see "Separate Debug Files" in its manual.
#include "binary/debug_file.h"

#include "base/files.h"
#include "base/impatient_open.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

typedef struct {
    const char *build_id; // or NULL, if there is only the checksum
    GElf_Word checksum;
    const char *section; // that it must have
    uid_t owner;         // of the file that asks for it
    GPtrArray *paths;
} Wanted;

static GPtrArray *paths_by_build_id(const char *id) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (id)
        g_ptr_array_add(
            paths, g_strdup_printf(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2));
    return paths;
}

static bool fits(const Wanted *wanted, Binary *candidate) {
    if (!file_is_trusted_by(binary_status(candidate), wanted->owner) ||
        !binary_section(candidate, wanted->section).handle)
        return false;
    if (wanted->build_id)
        return binary_has_build_id(candidate) &&
               strcmp(wanted->build_id, binary_id(candidate)) == 0;
    Bytes contents = binary_contents(candidate);
    return crc32_z(0, contents.data, contents.size) == wanted->checksum;
}

// Sets `path` to the one of `wanted` at which it was found.
static Binary *find(const Wanted *wanted, int root, const char **path) {
    const int roots[] = {OWN_ROOT, root};
    // So that one user's link to a dead file system does not keep another's debug files out.
    g_autofree char *group = g_strdup_printf("debug files of %u", wanted->owner);
    for (size_t i = 0; i < (root == OWN_ROOT ? 1 : 2); i++) {
        FOR_EACH (const char *, candidate_path, wanted->paths) {
            auto_fd fd = impatient_open(roots[i], candidate_path, group, candidate_path);
            g_autoptr(Binary) candidate = fd < 0 ? NULL : binary_open(fd);
            *path = candidate_path;
            if (candidate && fits(wanted, candidate))
                return g_steal_pointer(&candidate);
        }
    }
    return NULL;
}

// The section holds a path, and then the build id.
Binary *debug_file_find_alternate(const Binary *binary, int root, const char *path) {
    Cursor section = cursor_over(binary_section(binary, ".gnu_debugaltlink").bytes);
    const char *link = cursor_string(&section);
    if (section.failed || section.remaining == 0 || section.remaining > MAX_BUILD_ID_BYTES)
        return NULL;
    g_autofree char *id = bytes_to_hex(cursor_rest(&section));
    g_autoptr(GPtrArray) paths = paths_by_build_id(id);
    g_autofree char *directory = g_path_get_dirname(path);
    g_ptr_array_add(paths, g_path_is_absolute(link) ? g_strdup(link)
                                                    : g_build_filename(directory, link, NULL));
    return find(&(Wanted){id, 0, ".debug_str", binary_status(binary)->st_uid, paths}, root, &path);
}

Binary *debug_file_find(Binary *binary, int root, const char *path) {
    if (binary_section(binary, ".debug_info").handle) {
        binary_adopt_alternate(binary, debug_file_find_alternate(binary, root, path));
        return NULL;
    }
    Wanted wanted = {binary_has_build_id(binary) ? binary_id(binary) : NULL, 0, ".symtab",
                     binary_status(binary)->st_uid};
    g_autoptr(GPtrArray) paths = wanted.paths = paths_by_build_id(wanted.build_id);
    const char *link = dwelf_elf_gnu_debuglink(binary_elf(binary), &wanted.checksum);
    if (link && !strchr(link, '/')) {
        g_autofree char *directory = g_path_get_dirname(path);
        g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
        g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_DIRECTORY, directory, link, NULL));
    }
    Binary *debug_file = find(&wanted, root, &path);
    if (debug_file)
        binary_adopt_alternate(debug_file, debug_file_find_alternate(debug_file, root, path));
    return debug_file;
}
