#include "code/runtime_lookup.h"

#include "base/clock.h"
#include "base/log.h"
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

LoadedRuntime runtime_lookup(ImageCache *images, const CodeMap *map) {
    for (guint i = 0; i < map->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(map->mappings, Mapping, i);
        uint64_t linked;
        // Not its first byte, which may lie in the padding before the segment.
        uint64_t address = mapping->start + (mapping->end - mapping->start) / 2;
        Image *image = mapping->file && may_hold_runtime(mapping->file)
                           ? image_cache_resolve(images, map, address, &linked)
                           : NULL;
        if (image && image->index && image->index->runtime)
            return (LoadedRuntime){image, runtime_file_describe(image->index, address - linked)};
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

static ProcessSource *attach(ImageCache *images, pid_t pid, GError **error) {
    for (uint64_t deadline = clock_now() + START_UP_PATIENCE;; g_usleep(RETRY_MICROSECONDS)) {
        g_autoptr(ProcessSource) source = process_source_attach(pid, error);
        if (!source)
            return NULL;
        if (runtime_lookup(images, source->map).image) {
            warn_if_stopped(pid);
            return g_steal_pointer(&source);
        }
        if (source->map->mappings->len > 0 && clock_until(deadline) == 0) {
            fail(error,
                 "process %d (%s) is not a GHC program; if it starts one, find that with 'pgrep -P "
                 "%d'",
                 pid, source->process->name, pid);
            return NULL;
        }
    }
}

CodeMap *runtime_require(ImageCache *images, pid_t pid, GError **error) {
    g_autoptr(ProcessSource) source = attach(images, pid, error);
    return source ? code_map_ref(source->map) : NULL;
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
        return attach(images, pid, error);
    g_autoptr(ProcessSource) source = process_source_open_core(core_path, error);
    if (!source || runtime_lookup(images, source->map).image)
        return g_steal_pointer(&source);
    explain_missing_runtime(source->core, core_path, error);
    return NULL;
}
