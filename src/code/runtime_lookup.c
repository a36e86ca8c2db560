#include "code/runtime_lookup.h"

#include "base/clock.h"
#include "base/log.h"
#include "code/packed_program.h"
#include "process/descendants.h"
#include "process/process.h"
#include "process/procfs.h"

// A program that was started a moment ago may not have been loaded yet.
#define START_UP_PATIENCE (300 * MILLISECOND)
#define RETRY_MICROSECONDS 10000

// In a dynamic program a hundred Haskell libraries can be passed over by name.
static bool may_hold_runtime(const MappedFile *file) {
    const char *name = strrchr(file->path, '/');
    return name && (!g_str_has_prefix(name, "/libHS") || g_str_has_prefix(name, "/libHSrts"));
}

// A packer may put each segment in a memfd of its own. The first then starts as an ELF file does,
// but lacks the program's data and the table of sections, which come later.
static bool is_lone_segment(const Image *image) {
    return g_str_has_prefix(image->file->path, "/memfd:") &&
           !binary_section(image->index->binary, ".text").handle;
}

LoadedRuntime runtime_lookup(ImageCache *images, const CodeMap *map) {
    for (guint i = 0; i < map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        uint64_t bias;
        Image *image = mapping->file && may_hold_runtime(mapping->file)
                           ? image_cache_image(images, mapping->file)
                           : NULL;
        if (image && image->index && image->index->runtime && !is_lone_segment(image) &&
            mapping_bias(mapping, image->index->binary, &bias))
            return (LoadedRuntime){image, runtime_file_describe(image->index, bias)};
    }
    return (LoadedRuntime){0};
}

Text runtime_identifier(const Image *image) {
    g_autofree char *version = code_index_ghc_version(image->index);
    const char *way = image->index->runtime->way;
    return text_format("GHC-%s %s", version ? version : "unknown", way ? way : "rts");
}

static void warn_if_stopped(pid_t pid) {
    auto_fd directory = procfs_open(pid);
    ProcessStat status;
    if (procfs_stat(directory, &status) && status.state == 'T')
        log_notice("process %d is stopped; 'kill -CONT %d' lets it run", pid, pid);
}

// Adds the maps of those that are Haskell programs, and returns the pid of the first, or 0.
static pid_t find_haskell_descendants(ImageCache *images, pid_t pid, GPtrArray *maps) {
    g_autoptr(GArray) descendants = process_descendants(&pid, 1);
    pid_t first = 0;
    for (guint i = 0; i < descendants->len; i++) {
        g_autoptr(CodeMap) map = code_map_read(g_array_index(descendants, pid_t, i));
        if (map && runtime_lookup(images, map).image) {
            first = first ? first : g_array_index(descendants, pid_t, i);
            g_ptr_array_add(maps, g_steal_pointer(&map));
        }
    }
    return first;
}

static void explain_other_program(ImageCache *images, const Process *process, GError **error) {
    if (!packed_program_check(process->pid, error))
        return;
    g_autoptr(GPtrArray) maps = g_ptr_array_new_with_free_func((GDestroyNotify)code_map_unref);
    pid_t descendant = find_haskell_descendants(images, process->pid, maps);
    if (descendant)
        fail(error, "process %d (%s) is not a GHC program, but has started one; use -p %d",
             process->pid, process->name, descendant);
    else
        fail(error,
             "process %d (%s) is not a GHC program, nor is any that it has started; find one with "
             "'pgrep NAME'",
             process->pid, process->name);
}

// With `descendants`, which is then given their maps, one of those may be the Haskell program.
static ProcessSource *attach(ImageCache *images, pid_t pid, GPtrArray *descendants,
                             GError **error) {
    for (uint64_t deadline = clock_now() + START_UP_PATIENCE;; g_usleep(RETRY_MICROSECONDS)) {
        g_autoptr(ProcessSource) source = process_source_attach(pid, error);
        if (!source)
            return NULL;
        bool has_descendant = descendants && find_haskell_descendants(images, pid, descendants);
        if (has_descendant || runtime_lookup(images, source->map).image) {
            warn_if_stopped(pid);
            return g_steal_pointer(&source);
        }
        if (source->map->mappings->len > 0 && clock_until(deadline) == 0) {
            explain_other_program(images, source->process, error);
            return NULL;
        }
    }
}

CodeMap *runtime_require(ImageCache *images, pid_t pid, GError **error) {
    g_autoptr(ProcessSource) source = attach(images, pid, NULL, error);
    return source ? code_map_ref(source->map) : NULL;
}

GPtrArray *runtime_require_in_tree(ImageCache *images, pid_t pid, GError **error) {
    g_autoptr(GPtrArray) maps = g_ptr_array_new_with_free_func((GDestroyNotify)code_map_unref);
    g_autoptr(ProcessSource) source = attach(images, pid, maps, error);
    if (!source)
        return NULL;
    g_ptr_array_add(maps, code_map_ref(source->map));
    return g_steal_pointer(&maps);
}

static void explain_missing_runtime(const CoreFile *core, const char *path, GError **error) {
    for (guint i = 0; i < core->files->len; i++) {
        const MappedFile *file = g_array_index(core->files, Mapping, i).file;
        if (file->fd < 0 && (i == 0 || strstr(file->path, "libHSrts"))) {
            fail(error, "%s needs %s as it was when it ran; put that file back at that path", path,
                 file->path);
            return;
        }
    }
    fail(error, "%s is not the dump of a running GHC program; give one that is", path);
}

ProcessSource *runtime_open_source(ImageCache *images, pid_t pid, const char *core_path,
                                   GError **error) {
    if (!core_path)
        return attach(images, pid, NULL, error);
    g_autoptr(ProcessSource) source = process_source_open_core(core_path, error);
    if (!source || runtime_lookup(images, source->map).image)
        return g_steal_pointer(&source);
    explain_missing_runtime(source->core, core_path, error);
    return NULL;
}
