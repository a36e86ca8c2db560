#include "events/probe_points.h"

// Each holds its files open.
#define MAX_PROGRAMS 64

static void program_destroy(void *pointer) {
    ProgramPoints *program = pointer;
    for (size_t i = 0; i < PROBE_GROUPS; i++)
        g_array_unref(program->groups[i]);
    g_clear_error(&program->refusal);
    g_free(program);
}

void point_cache_init(PointCache *cache, const EventSetup *setup, PointFinder *find,
                      bool needs_all_names) {
    *cache = (PointCache){setup, find, needs_all_names,
                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, program_destroy)};
}

void point_cache_clear(PointCache *cache) {
    g_clear_pointer(&cache->programs, g_hash_table_unref);
}

// False if it may not wait, and a search is still under way.
static bool await_names(const PointCache *cache, const GPtrArray *files, bool may_wait) {
    Symbolizer *symbolizer = cache->setup->emitter->builder.symbolizer;
    ImageCache *images = symbolizer_images(symbolizer);
    const MappedFile *runtime = program_files_runtime(images, files);
    bool are_known = true;
    FOR_EACH (MappedFile *, file, files) {
        Image *image = image_cache_image(images, file);
        if (!image->index ||
            (!cache->needs_all_names &&
             (file != runtime || binary_section(image->index->binary, ".symtab").handle)))
            continue;
        if (may_wait)
            symbolizer_wait_for(symbolizer, image);
        are_known &= !symbolizer_is_searching(symbolizer, image);
    }
    return are_known;
}

static size_t group_of(ProbeKind kind) {
    return kind == PROBE_MESSAGE || kind == PROBE_RAISE_ASYNC || kind == PROBE_THROW_TO ||
           kind == PROBE_SURVIVORS;
}

static ProgramPoints *program_create(const PointCache *cache, const GPtrArray *files) {
    const Target *target = &cache->setup->sampling->target;
    ProgramPoints *program = g_new0(ProgramPoints, 1);
    for (size_t i = 0; i < PROBE_GROUPS; i++)
        program->groups[i] = probe_points_create();
    g_autoptr(GArray) points = probe_points_create();
    if (!cache->find(cache->setup, files, points, &program->refusal))
        return program;
    program->may_be_everywhere = !target->no_children;
    const MappedFile *checked = NULL;
    FOR_EACH_ELEMENT (const ProbePoint, point, points) {
        if (program->may_be_everywhere && point->file != checked && point->is_in_haskell_file)
            program->may_be_everywhere =
                !program_file_has_other_users(point->file, point->file != files->pdata[0], target);
        checked = point->file;
        mapped_file_ref(point->file);
        g_array_append_vals(program->groups[group_of(point->kind)], point, 1);
    }
    return program;
}

const ProgramPoints *point_cache_find(PointCache *cache, const GPtrArray *files, bool may_wait) {
    g_autoptr(GString) key = g_string_new(NULL);
    FOR_EACH (const MappedFile *, file, files)
        g_string_append_printf(key, "%" PRIu64 " ", file->serial);
    ProgramPoints *program = g_hash_table_lookup(cache->programs, key->str);
    if (program || !await_names(cache, files, may_wait))
        return program;
    if (g_hash_table_size(cache->programs) == MAX_PROGRAMS)
        g_hash_table_remove_all(cache->programs);
    program = program_create(cache, files);
    g_hash_table_insert(cache->programs, g_strdup(key->str), program);
    return program;
}
