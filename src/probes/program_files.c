#include "probes/program_files.h"

#include "process/descendants.h"
#include "process/procfs.h"

#include <unistd.h>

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

static void add_named_programs(GPtrArray *programs, ImageCache *images, char *const *words,
                               bool is_script) {
    if (is_build_tool(words[0]))
        return;
    for (char *const *word = words; *word; word++) {
        // After a directory, as with chroot, the path is under that.
        bool is_rooted =
            word > words && g_path_is_absolute(*word) && g_file_test(word[-1], G_FILE_TEST_IS_DIR);
        g_autofree char *path =
            is_rooted ? g_build_filename(word[-1], *word, NULL) : g_find_program_in_path(*word);
        GPtrArray *files = files_of_program(images, is_rooted ? word[-1] : "", path);
        if (files)
            g_ptr_array_add(programs, files);
        if (files && word == words && !is_script)
            return;
    }
}

GPtrArray *program_files_of_command(ImageCache *images, char *const *command) {
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    add_named_programs(programs, images, command, false);
    for (char *const *word = command + 1; *word && programs->len == 0; word++) {
        g_auto(GStrv) inner = g_strsplit_set(*word, " \t\n;&|()<>'\"", -1);
        if (strcmp(word[-1], "-c") == 0 && inner[0])
            add_named_programs(programs, images, inner, true);
    }
    return programs;
}

static bool is_among(const pid_t *pids, size_t count, pid_t pid) {
    for (size_t i = 0; i < count; i++) {
        if (pids[i] == pid)
            return true;
    }
    return false;
}

// Containers show one file under several devices, so only its inode is compared.
static bool uses_file(const ProcEntry *process, const struct stat *file, bool is_library) {
    g_autofree char *path =
        g_strdup_printf("/proc/%d/%s", process->entry, is_library ? "maps" : "exe");
    struct stat own;
    if (!is_library)
        return stat(path, &own) == 0 && own.st_ino == file->st_ino && own.st_size == file->st_size;
    g_autofree char *maps = NULL;
    g_autofree char *inode = g_strdup_printf(" %ju  ", (uintmax_t)file->st_ino);
    return g_file_get_contents(path, &maps, NULL, NULL) && strstr(maps, inode);
}

bool program_file_has_other_users(const MappedFile *file, bool is_library, const Target *target) {
    g_autoptr(GArray) processes = procfs_list_processes();
    g_autoptr(GArray) descendants = NULL;
    FOR_EACH_ELEMENT (const ProcEntry, process, processes) {
        if (process->id == getpid() || is_among(target->pids, target->pid_count, process->id) ||
            !uses_file(process, &file->status, is_library))
            continue;
        if (!descendants)
            descendants = process_descendants(target->pids, target->pid_count);
        if (!is_among((const pid_t *)descendants->data, descendants->len, process->id) &&
            process_may_be_followed(process->id))
            return true;
    }
    return false;
}

bool probe_points_add(GArray *points, MappedFile *file, const CodeIndex *index, uint64_t entry,
                      ProbeKind kind, BreakRule rule) {
    BreakpointSite site;
    if (!breakpoint_site_choose(index, entry, rule, &site))
        return false;
    FOR_EACH_ELEMENT (const ProbePoint, known, points) {
        if (known->file == file && known->offset == site.offset)
            return true;
    }
    g_autofree char *version = index->runtime ? NULL : code_index_ghc_version(index);
    ProbePoint point = {mapped_file_ref(file), site.offset, kind, site.is_stepped,
                        index->runtime || version};
    g_array_append_val(points, point);
    return true;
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
