#include "binary/debug_file.h"

#include "base/files.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

static GPtrArray *candidate_paths(Binary *binary, const char *path, const char *link) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (binary_has_build_id(binary)) {
        const char *id = binary_id(binary);
        g_ptr_array_add(
            paths, g_strdup_printf(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2));
    }
    if (link && !strchr(link, '/')) {
        g_autofree char *directory = g_path_get_dirname(path);
        g_ptr_array_add(paths, g_build_filename(directory, link, NULL));
        g_ptr_array_add(paths, g_build_filename(directory, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_DIRECTORY, directory, link, NULL));
    }
    return paths;
}

static bool belongs_to(Binary *binary, Binary *candidate, GElf_Word checksum) {
    if (binary_has_build_id(binary))
        return binary_has_build_id(candidate) &&
               strcmp(binary_id(binary), binary_id(candidate)) == 0;
    Bytes contents = binary_contents(candidate);
    return crc32_z(0, contents.data, contents.size) == checksum;
}

Binary *debug_file_find(Binary *binary, int root, const char *path) {
    if (binary_section(binary, ".debug_info").handle)
        return NULL;
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(binary_elf(binary), &checksum);
    g_autoptr(GPtrArray) paths = candidate_paths(binary, path, link);
    const int roots[] = {OWN_ROOT, root};
    for (size_t i = 0; i < (root == OWN_ROOT ? 1 : 2); i++) {
        FOR_EACH (const char *, candidate_path, paths) {
            auto_fd fd = open_regular_file(roots[i], candidate_path);
            g_autoptr(Binary) candidate = fd < 0 ? NULL : binary_open(fd);
            if (candidate && binary_section(candidate, ".symtab").handle &&
                belongs_to(binary, candidate, checksum))
                return g_steal_pointer(&candidate);
        }
    }
    return NULL;
}
