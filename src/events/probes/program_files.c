#include "events/probes/program_files.h"

static void file_unref(void *file) {
    mapped_file_unref(file);
}

GPtrArray *program_files_of_map(const CodeMap *map) {
    GPtrArray *files = g_ptr_array_new_with_free_func(file_unref);
    for (guint i = 0; i < map->mappings->len; i++) {
        MappedFile *file = g_array_index(map->mappings, Mapping, i).file;
        if (file && file->fd >= 0 && !g_ptr_array_find(files, file, NULL))
            g_ptr_array_add(files, mapped_file_ref(file));
    }
    return files;
}

MappedFile *program_files_runtime(ImageCache *images, const GPtrArray *files) {
    FOR_EACH (MappedFile *, file, files) {
        const Image *image = image_cache_image(images, file);
        if (image->index && image->index->runtime)
            return file;
    }
    return NULL;
}

RtsLayout program_files_layout(ImageCache *images, const GPtrArray *files) {
    MappedFile *file = program_files_runtime(images, files);
    const RuntimeCode *runtime = file ? image_cache_image(images, file)->index->runtime : NULL;
    return runtime ? rts_layout_of(runtime) : rts_layout(NULL, NULL);
}

// The system's libraries lie beside the dynamic linker.
static char *locate_library(const Binary *program, const char *root, const char *path,
                            const char *library) {
    char *own = *root ? NULL : binary_locate_needed(program, path, library);
    Section interpreter = binary_section(program, ".interp");
    const char *linker = interpreter.handle ? binary_string_at(program, interpreter.address) : NULL;
    g_autofree char *rooted = g_strconcat(root, linker, NULL);
    g_autofree char *real = linker && !own ? realpath(rooted, NULL) : NULL;
    g_autofree char *directory = real ? g_path_get_dirname(real) : NULL;
    return directory ? g_build_filename(directory, library, NULL) : own;
}

static GPtrArray *files_of_program(ImageCache *images, const char *root, const char *path) {
    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        return NULL;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(file_unref);
    g_ptr_array_add(files, mapped_file_open_path(path));
    const CodeIndex *index = image_cache_image(images, files->pdata[0])->index;
    g_autofree char *version = index ? code_index_ghc_version(index) : NULL;
    if (!index || (!index->runtime && !version))
        return NULL;
    g_autoptr(GPtrArray) libraries = binary_needed(index->binary);
    FOR_EACH (const char *, library, libraries) {
        g_autofree char *located = locate_library(index->binary, root, path, library);
        if (located && g_file_test(located, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(files, mapped_file_open_path(located));
    }
    return program_files_runtime(images, files) ? g_steal_pointer(&files) : NULL;
}

// They are Haskell programs, but what is of interest is the one that they start.
static bool is_build_tool(const char *program) {
    g_autofree char *name = g_path_get_basename(program);
    return strcmp(name, "cabal") == 0 || strcmp(name, "stack") == 0;
}

GPtrArray *program_files_of_command(ImageCache *images, char *const *command) {
    if (is_build_tool(command[0]))
        return NULL;
    GPtrArray *files = NULL;
    for (char *const *word = command; *word && !files; word++) {
        // After a directory, as with chroot, the path is under that.
        bool is_rooted = word > command && g_path_is_absolute(*word) &&
                         g_file_test(word[-1], G_FILE_TEST_IS_DIR);
        g_autofree char *path =
            is_rooted ? g_build_filename(word[-1], *word, NULL) : g_find_program_in_path(*word);
        files = files_of_program(images, is_rooted ? word[-1] : "", path);
    }
    return files;
}

static bool has_point(const GArray *points, const MappedFile *file, uint64_t offset) {
    for (guint i = 0; i < points->len; i++) {
        const ProbePoint *known = &g_array_index(points, ProbePoint, i);
        if (known->file == file && known->offset == offset && known->kind != PROBE_ECHO)
            return true;
    }
    return false;
}

static bool is_same_file(const MappedFile *a, const MappedFile *b) {
    return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

static const char *soname_of(ImageCache *images, MappedFile *file) {
    const CodeIndex *index = image_cache_image(images, file)->index;
    return index ? binary_soname(index->binary) : NULL;
}

bool program_files_are_displaced(ImageCache *images, const GPtrArray *expected,
                                 const GArray *points, const GPtrArray *mapped) {
    const MappedFile *runtime = program_files_runtime(images, expected);
    const MappedFile *real_runtime = program_files_runtime(images, mapped);
    if (!runtime || !real_runtime || !is_same_file(runtime, real_runtime))
        return true;
    g_autoptr(GHashTable) by_soname = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (MappedFile *, file, mapped) {
        if (soname_of(images, file))
            g_hash_table_insert(by_soname, (char *)soname_of(images, file), file);
    }
    for (guint i = 0; points && i < points->len; i++) {
        MappedFile *file = g_array_index(points, ProbePoint, i).file;
        const MappedFile *real = g_hash_table_lookup(by_soname, or_empty(soname_of(images, file)));
        if (real && !is_same_file(real, file))
            return true;
    }
    return false;
}

bool probe_points_add(GArray *points, MappedFile *file, const CodeIndex *index, uint64_t entry,
                      ProbeKind kind, BreakRule rule) {
    g_autoptr(GArray) sites = breakpoint_sites_choose(index, entry, rule);
    for (guint i = 0; i < sites->len; i++) {
        const BreakpointSite *site = &g_array_index(sites, BreakpointSite, i);
        if (has_point(points, file, site->offset))
            break;
        ProbePoint point = {mapped_file_ref(file), site->offset, i == 0 ? kind : PROBE_ECHO,
                            site->is_stepped};
        g_array_append_val(points, point);
    }
    return sites->len > 0;
}

bool probe_points_add_runtime(GArray *points, Symbolizer *symbolizer, const GPtrArray *files,
                              const RuntimePoint *wanted, GError **error) {
    MappedFile *file = program_files_runtime(symbolizer_images(symbolizer), files);
    if (!file)
        return fail(error, "GHC's runtime is in none of its files; choose a Haskell program");
    Image *image = image_cache_image(symbolizer_images(symbolizer), file);
    bool is_threaded = program_files_layout(symbolizer_images(symbolizer), files).is_threaded;
    for (; wanted->symbol; wanted++) {
        if (wanted->is_only_threaded && !is_threaded)
            continue;
        uint64_t entry = namer_find_symbol(symbolizer_namer(symbolizer, image), wanted->symbol);
        if (!entry ||
            !probe_points_add(points, file, image->index, entry, wanted->kind, wanted->rule))
            return fail(error,
                        "%s is stripped, and the runtime's %s was not found in it; give an "
                        "unstripped copy or its GHC's libraries with --symbols",
                        file->path, wanted->symbol);
    }
    return true;
}
