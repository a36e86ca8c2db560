#include "collector/target_check.h"

#include "code/runtime_lookup.h"
#include "names/sibling/sibling_search.h"

static void add_images(ImageCache *images, const CodeMap *map, GPtrArray *out) {
    for (guint i = 0; i < map->mappings->len; i++) {
        MappedFile *file = g_array_index(map->mappings, Mapping, i).file;
        Image *image = file ? image_cache_image(images, file) : NULL;
        if (image)
            g_ptr_array_add(out, image);
    }
}

// Of CodeMap.
static GPtrArray *require_haskell(const Target *target, pid_t pid, ImageCache *images,
                                  GError **error) {
    if (!target->no_children)
        return runtime_require_in_tree(images, pid, error);
    CodeMap *map = runtime_require(images, pid, error);
    if (!map)
        return NULL;
    GPtrArray *maps = g_ptr_array_new_with_free_func((GDestroyNotify)code_map_unref);
    g_ptr_array_add(maps, map);
    return maps;
}

bool target_check(const CollectorOptions *options, ImageCache *images, GError **error) {
    const Target *target = &options->sampler.target;
    const SymbolSources *symbols = &options->symbols;
    if (!symbol_sources_check(symbols, error))
        return false;
    g_autoptr(GPtrArray) mapped = g_ptr_array_new();
    for (size_t i = 0; target->kind == TARGET_PROCESSES && i < target->pid_count; i++) {
        g_autoptr(GPtrArray) maps = require_haskell(target, target->pids[i], images, error);
        if (!maps)
            return false;
        for (guint j = 0; symbols->paths && j < maps->len; j++)
            add_images(images, maps->pdata[j], mapped);
    }
    return target->kind != TARGET_PROCESSES || symbol_sources_check_images(symbols, mapped, error);
}

Text target_describe(const CollectorOptions *options) {
    const Target *target = &options->sampler.target;
    if (target->kind == TARGET_MACHINE)
        return text_new("all processes");
    if (target->kind == TARGET_CGROUP)
        return text_format("cgroup %s", target->cgroup);
    g_autofree char *command = options->command ? g_strjoinv(" ", (char **)options->command) : NULL;
    g_autoptr(GString) description = g_string_new(command);
    for (size_t i = 0; !command && i < target->pid_count; i++) {
        g_autoptr(Process) process = process_create(target->pids[i], NULL);
        g_string_append_printf(description, "%s%s (pid %d)", i ? ", " : "", process->name,
                               process->pid);
    }
    return text_new(description->str);
}
