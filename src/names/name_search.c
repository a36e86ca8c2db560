#include "names/name_search.h"

#include "base/files.h"
#include "binary/debug_server.h"
#include "names/archive_match.h"
#include "names/archive_search.h"
#include "names/archives.h"
#include "names/module_guesses.h"
#include "names/name_cache.h"
#include "names/objects.h"
#include "rts/runtime_code.h"

#include <errno.h>
#include <sys/stat.h>

void found_names_clear(FoundNames *found) {
    binary_destroy(found->debug_file);
    recovered_names_destroy(found->recovered);
    *found = (FoundNames){0};
}

static Binary *open_linked_file(const char *path) {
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
        g_autoptr(Binary) binary = open_linked_file(path);
        if (!binary && !g_file_test(path, G_FILE_TEST_IS_DIR) && !holds_objects(path))
            return fail(error,
                        "--symbols %s is no x86-64 ELF file or archive; give an unstripped binary, "
                        "a debug file, a static library or a directory of them",
                        path);
    }
    return true;
}

bool symbol_sources_check_ids(const SymbolSources *sources, GHashTable *build_ids, GError **error) {
    for (guint i = 0; sources->paths && i < sources->paths->len; i++) {
        g_autoptr(Binary) binary = open_linked_file(sources->paths->pdata[i]);
        if (binary && !sources->may_not_apply &&
            !g_hash_table_contains(build_ids, binary_id(binary)))
            return fail(error,
                        "%s has build id %s, which none of the sampled files has; give the file "
                        "from the same build",
                        (const char *)sources->paths->pdata[i], binary_id(binary));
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

static int richness(const Binary *binary) {
    return !binary ? 0
                   : 1 + !!binary_section(binary, ".symtab").handle +
                         !!binary_section(binary, ".debug_info").handle;
}

Binary *symbol_sources_find(const SymbolSources *sources, const char *build_id,
                            const atomic_bool *cancelled) {
    g_autoptr(GArray) files = found_files_create();
    for (guint i = 0; sources->paths && i < sources->paths->len; i++)
        files_under(OWN_ROOT, sources->paths->pdata[i], may_be_linked_file, NULL, files);
    g_autoptr(Binary) best = NULL;
    for (guint i = 0; i < files->len && !*cancelled; i++) {
        g_autoptr(Binary) binary = open_linked_file(g_array_index(files, FoundFile, i).path);
        if (richness(binary) > richness(best) && strcmp(binary_id(binary), build_id) == 0) {
            binary_destroy(best);
            best = g_steal_pointer(&binary);
        }
    }
    Binary *fetched = richness(best) < 2 ? debug_server_fetch(build_id, cancelled) : NULL;
    return fetched ? fetched : g_steal_pointer(&best);
}

static bool is_stripped_haskell(const NameQuery *query) {
    const char *soname = binary_soname(query->binary);
    return query->version && !(soname && g_str_has_prefix(soname, "libHS")) &&
           richness(query->binary) == 1 && !binary_debug_file(query->binary);
}

bool name_search_may_help(const NameQuery *query, const SymbolSources *sources) {
    bool has_dwarf =
        binary_debug_file(query->binary) || binary_section(query->binary, ".debug_info").handle;
    return is_stripped_haskell(query) ||
           (!has_dwarf && (sources->paths || debug_server_is_configured()));
}

static GArray *find_archives(const NameQuery *query, const SymbolSources *sources,
                             const GArray *anchors) {
    g_autoptr(GHashTable) units = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; query->way && i < anchors->len; i++)
        g_hash_table_add(units, (char *)g_array_index(anchors, ModuleSpan, i).unit);
    return archive_search(&(ArchiveQuery){query->version, query->way, units, query->root,
                                          query->owner, sources->paths,
                                          sources->only_given || !query->way});
}

static RecoveredNames *encode(NameList *list, uint64_t identity) {
    g_autoptr(GBytes) encoded = name_list_encode(list, identity);
    return recovered_names_decode(encoded);
}

static RecoveredNames *guess_modules(const NameQuery *query) {
    g_autoptr(NameList) list = name_list_create();
    RtsLayout layout = rts_layout(query->version, query->way);
    module_guesses_make(query->binary, &layout, list);
    return encode(list, 0);
}

static RecoveredNames *match(const Binary *binary, const Archives *archives,
                             const RecoveredNames *earlier, const atomic_bool *cancelled) {
    g_autoptr(GArray) objects = archives_choose(archives, binary, cancelled);
    g_autoptr(NameList) list = name_list_create();
    archive_match(binary, objects, cancelled, list);
    for (guint i = 0; i < earlier->guesses->len; i++) {
        const ModuleSpan *guess = &g_array_index(earlier->guesses, ModuleSpan, i);
        name_list_add_module(list, guess->code, guess->unit, guess->module, true);
    }
    return encode(list, archives->identity);
}

// The guesses tell which units the binary has, and so which archives to look for.
static void recover(const NameQuery *query, const SymbolSources *sources,
                    const atomic_bool *cancelled, FoundNames *found) {
    const char *id = binary_id(query->binary);
    g_autoptr(RecoveredNames) known = sources->only_given ? NULL : name_cache_load(id);
    bool is_cached = known;
    if (!known)
        known = guess_modules(query);
    g_autoptr(GArray) files = find_archives(query, sources, known->guesses);
    g_auto(Archives) archives = archives_open(files, query->version);
    found->archive_count = archives.candidates->len;

    if (archives.candidates->len > 0 && archives.identity != known->sources) {
        found->recovered = match(query->binary, &archives, known, cancelled);
        is_cached = false;
    }
    // What other archives once gave may be more than today's do.
    if (!found->recovered || found->recovered->symbols->len < known->symbols->len) {
        recovered_names_destroy(found->recovered);
        found->recovered = g_steal_pointer(&known);
    }
    if (!is_cached && !sources->only_given && !*cancelled)
        name_cache_store(id, found->recovered->encoded);
}

FoundNames name_search(const NameQuery *query, const SymbolSources *sources,
                       const atomic_bool *cancelled) {
    FoundNames found = {symbol_sources_find(sources, binary_id(query->binary), cancelled)};
    if (richness(found.debug_file) <= richness(query->binary))
        g_clear_pointer(&found.debug_file, binary_destroy);
    if (!found.debug_file && is_stripped_haskell(query) && !*cancelled)
        recover(query, sources, cancelled, &found);
    return found;
}
