#include "names/recovery/symbol_sources.h"

#include "base/files.h"
#include "binary/debug_server.h"
#include "names/recovery/archive_search.h"
#include "names/recovery/objects.h"

#include <errno.h>

Binary *symbol_source_open(const char *path) {
    auto_fd fd = open_regular_file(OWN_ROOT, path);
    g_autoptr(Binary) binary = fd < 0 ? NULL : binary_open(fd);
    return binary && binary_segments(binary)->len > 0 ? g_steal_pointer(&binary) : NULL;
}

static bool holds_objects(const char *path) {
    auto_fd fd = open_regular_file(OWN_ROOT, path);
    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(Object));
    Bytes contents = {0};
    if (fd >= 0 && map_file(fd, &contents))
        objects_read(contents, objects);
    unmap_file(&contents);
    return objects->len > 0;
}

bool symbol_sources_check(const SymbolSources *sources, GError **error) {
    for (guint i = 0; sources->paths && i < sources->paths->len; i++) {
        const char *path = sources->paths->pdata[i];
        if (access(path, R_OK) != 0)
            return fail(error, "cannot read --symbols %s: %s; check the path", path,
                        g_strerror(errno));
        g_autoptr(Binary) binary = symbol_source_open(path);
        if (!binary && !g_file_test(path, G_FILE_TEST_IS_DIR) && !holds_objects(path))
            return fail(error,
                        "--symbols %s is no x86-64 or aarch64 ELF file or archive; give an "
                        "unstripped binary, "
                        "a debug file, a static library or a directory of them",
                        path);
    }
    return true;
}

static bool may_be_linked_file(const void *context, const char *name) {
    static const char *const others[] = {".o", "_o", "hi", ".a", ".hs", ".h", ".c", ".hie"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (strchr(name, '.') && g_str_has_suffix(name, others[i]))
            return false;
    }
    return true;
}

Binary *symbol_sources_find(const SymbolSources *sources, const char *build_id,
                            const atomic_bool *cancelled) {
    g_autoptr(GArray) files = found_files_create();
    for (guint i = 0; sources->paths && i < sources->paths->len; i++)
        files_under(OWN_ROOT, sources->paths->pdata[i], may_be_linked_file, NULL, files);
    g_autoptr(Binary) best = NULL;
    for (guint i = 0; i < files->len && !*cancelled; i++) {
        g_autoptr(Binary) binary = symbol_source_open(g_array_index(files, FoundFile, i).path);
        if (binary_richness(binary) > binary_richness(best) &&
            strcmp(binary_id(binary), build_id) == 0) {
            binary_destroy(best);
            best = g_steal_pointer(&binary);
        }
    }
    Binary *fetched = binary_richness(best) < 2 ? debug_server_fetch(build_id, cancelled) : NULL;
    return fetched ? fetched : g_steal_pointer(&best);
}
