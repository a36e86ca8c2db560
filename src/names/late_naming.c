#include "names/late_naming.h"

#include "base/files.h"
#include "binary/debug_file.h"
#include "names/namer.h"

static const atomic_bool never;

static Binary *open_recorded_path(const CodeFile *file) {
    auto_fd fd = file->path && file->path[0] == '/' ? open_regular_file(OWN_ROOT, file->path) : -1;
    g_autoptr(Binary) binary = fd < 0 ? NULL : binary_open(fd);
    return binary && strcmp(binary_id(binary), file->build_id) == 0 ? g_steal_pointer(&binary)
                                                                    : NULL;
}

static bool has_code(const Binary *binary) {
    return binary_section(binary, ".text").bytes.size > 0;
}

static Binary *open_fullest(const CodeFile *file, const SymbolSources *sources) {
    if (!file->build_id)
        return NULL;
    Binary *given = symbol_sources_find(sources, file->build_id, &never);
    Binary *original = given && has_code(given) ? NULL : open_recorded_path(file);
    if (!original)
        return given;
    Binary *debug_file = given ? given : debug_file_find(original, OWN_ROOT, file->path);
    if (debug_file)
        binary_adopt_debug_file(original, debug_file);
    return original;
}

NamedCode *late_naming_open(const CodeFile *file, const SymbolSources *sources, bool searches) {
    Binary *binary = open_fullest(file, sources);
    NamedCode *code = binary ? named_code_create(binary) : NULL;
    if (code && searches && has_code(binary))
        named_code_search(code, sources, OWN_ROOT, 0);
    return code;
}

// A debug file alone has no code, so only the recording knows what is the runtime's.
static void improve(Namer *namer, Location *location) {
    g_autoptr(Location) fresh = g_memdup2(location, sizeof *location);
    fresh->frames = NULL;
    fresh->frame_count = 0;
    namer_name(namer, fresh);
    const Frame *old = location_innermost(location);
    const Frame *new = location_innermost(fresh);
    if (new->quality < old->quality ||
        (new->quality == old->quality && (old->source || !new->source)))
        return;
    for (uint32_t i = 0; old->kind == FRAME_RUNTIME && i < fresh->frame_count; i++) {
        if (fresh->frames[i].kind == FRAME_FOREIGN) {
            fresh->frames[i].kind = FRAME_RUNTIME;
            text_replace(&fresh->frames[i].module, text_ref(old->module));
            text_replace(&fresh->frames[i].package, text_ref(old->package));
        }
    }
    Location replaced = *location;
    *location = *fresh;
    *fresh = replaced;
}

static void rename_file(const CodeFile *file, GHashTable *locations, const SymbolSources *sources) {
    g_autoptr(NamedCode) code = late_naming_open(file, sources, sources->paths);
    if (!code)
        return;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, locations);
    for (Location *location; g_hash_table_iter_next(&iterator, NULL, (void **)&location);) {
        if (location->file == file)
            improve(code->namer, location);
    }
}

bool late_naming_apply(GHashTable *files, GHashTable *locations, const SymbolSources *sources,
                       GError **error) {
    g_autoptr(GList) all = g_hash_table_get_values(files);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (const GList *at = all; at; at = at->next)
        g_hash_table_add(ids, (char *)or_empty(((const CodeFile *)at->data)->build_id));
    if (!symbol_sources_check(sources, error) || !symbol_sources_check_ids(sources, ids, error))
        return false;
    for (const GList *at = all; at; at = at->next)
        rename_file(at->data, locations, sources);
    return true;
}
