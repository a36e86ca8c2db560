#include "names/name_search.h"

#include "binary/debug_server.h"
#include "names/archive_match.h"
#include "names/archive_search.h"
#include "names/archives.h"
#include "names/module_guesses.h"
#include "names/name_cache.h"
#include "rts/runtime_code.h"

void found_names_clear(FoundNames *found) {
    binary_destroy(found->debug_file);
    recovered_names_destroy(found->recovered);
    *found = (FoundNames){0};
}

static bool is_stripped_haskell(const NameQuery *query) {
    const char *soname = binary_soname(query->binary);
    return query->version && !(soname && g_str_has_prefix(soname, "libHS")) &&
           binary_richness(query->binary) == 1 && !binary_debug_file(query->binary);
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
    if (binary_richness(found.debug_file) <= binary_richness(query->binary))
        g_clear_pointer(&found.debug_file, binary_destroy);
    if (!found.debug_file && is_stripped_haskell(query) && !*cancelled)
        recover(query, sources, cancelled, &found);
    return found;
}
