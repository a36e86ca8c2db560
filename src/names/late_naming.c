#include "names/late_naming.h"

#include "base/files.h"
#include "base/log.h"
#include "binary/debug_file.h"
#include "names/same_layout.h"
#include "names/sibling/sibling_search.h"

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
        named_code_search(code, sources, OWN_ROOT, binary_status(binary)->st_uid);
    return code;
}

// Symbols settle the module of a function that they name, or that a named one reaches. Only
// inlined code, which has a source position, is rightly given another.
static bool corrects_module(const Frame *fresh, const Frame *old) {
    return fresh->kind == FRAME_HASKELL && old->kind == FRAME_HASKELL && !old->source &&
           fresh->module != old->module &&
           (fresh->quality == NAME_EXACT || strstr(fresh->name, PRIVATE_USERS_OPENING));
}

// Returns whether it changed the name. A debug file alone has no code, so only the recording knows
// what is the runtime's.
static bool improve(Namer *namer, Location *location) {
    g_autoptr(Location) fresh = g_memdup2(location, sizeof *location);
    fresh->frames = NULL;
    fresh->frame_count = 0;
    namer_name(namer, fresh);
    const Frame *old = location_innermost(location);
    if (!frame_tells_more(location_innermost(fresh), old) &&
        !corrects_module(location_innermost(fresh), old))
        return false;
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
    return true;
}

static bool is_haskell_program(const CodeFile *file, const GPtrArray *locations) {
    FOR_EACH (const Location *, location, locations) {
        if (location_innermost(location)->kind == FRAME_HASKELL)
            return !g_str_has_prefix(or_empty(file->name), "libHS");
    }
    return false;
}

// With no code to compare with, a sibling can serve only if it has its code at the same places.
static NamedCode *open_stand_in(const CodeFile *file, const GPtrArray *locations,
                                const SymbolSources *sources, SiblingVerdicts *verdicts) {
    g_autoptr(GPtrArray) paths =
        sibling_candidates(sources, or_empty(file->name), or_empty(file->build_id));
    FOR_EACH (const char *, path, paths) {
        Binary *binary = symbol_source_open(path);
        g_autoptr(NamedCode) code = binary ? named_code_create(binary) : NULL;
        if (code && has_same_layout(code, locations)) {
            sibling_verdicts_add(verdicts, path, g_strdup(""));
            log_notice("%s matched 100%% of the sampled code of %s, by its addresses", path,
                       or_empty(file->name));
            return g_steal_pointer(&code);
        }
        if (is_haskell_program(file, locations))
            sibling_verdicts_add(
                verdicts, path,
                g_strdup_printf(
                    "%s is not laid out like %s, so the original binary is needed too, to pair "
                    "their code; add --symbols with the file of build id %s, which was %s",
                    path, or_empty(file->name), or_empty(file->build_id), or_empty(file->path)));
    }
    return NULL;
}

static void adopt_sibling(const NamedCode *code, const CodeFile *file, const SymbolSources *sources,
                          SiblingVerdicts *verdicts) {
    Sibling *sibling = sibling_find(sources, code->index, or_empty(file->name), verdicts);
    g_autofree char *description = sibling ? sibling_describe(sibling) : NULL;
    if (description)
        log_notice("%s", description);
    namer_adopt_sibling(code->namer, sibling);
}

// Returns how many locations got a better name.
static size_t rename_file(const CodeFile *file, GHashTable *all_locations,
                          const SymbolSources *sources, SiblingVerdicts *verdicts) {
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, all_locations);
    for (Location *location; g_hash_table_iter_next(&iterator, NULL, (void **)&location);) {
        if (location->file == file)
            g_ptr_array_add(locations, location);
    }
    g_autoptr(NamedCode) code = late_naming_open(file, sources, sources->paths);
    if (code && has_code(code->index->binary))
        adopt_sibling(code, file, sources, verdicts);
    else if (!code && file->build_id)
        code = open_stand_in(file, locations, sources, verdicts);
    size_t improved = 0;
    for (guint i = 0; code && i < locations->len; i++)
        improved += improve(code->namer, locations->pdata[i]);
    return improved;
}

bool late_naming_apply(GHashTable *files, GHashTable *locations, const SymbolSources *sources,
                       GError **error) {
    if (!symbol_sources_check(sources, error))
        return false;
    g_autoptr(GList) all = g_hash_table_get_values(files);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) verdicts = sibling_verdicts_create();
    size_t improved = 0;
    for (const GList *at = all; at; at = at->next) {
        g_hash_table_add(ids, (char *)or_empty(((const CodeFile *)at->data)->build_id));
        improved += rename_file(at->data, locations, sources, verdicts);
    }
    if (!sibling_verdicts_check(verdicts, sources, ids, error))
        return false;
    if (sources->paths && !sources->may_not_apply && !sibling_verdicts_tell(verdicts) &&
        improved == 0)
        log_notice("--symbols gave no better names; it needs the sampled program unstripped, its "
                   "debug file, its libraries, or the same source built with more names");
    return true;
}
