#include "names/recovery/name_search.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/debug_server.h"
#include "names/recovery/name_cache.h"
#include "names/recovery/name_search_steps.h"

void found_names_clear(FoundNames *found) {
    binary_destroy(found->debug_file);
    recovered_names_destroy(found->recovered);
    *found = (FoundNames){0};
}

static bool is_shared_runtime(const Binary *binary) {
    return g_str_has_prefix(or_empty(binary_soname(binary)), "libHSrts");
}

// Other shared Haskell libraries export all the symbols that stripping would remove.
static bool is_stripped_haskell(const NameQuery *query) {
    bool is_library = g_str_has_prefix(or_empty(binary_soname(query->binary)), "libHS");
    return query->version && (!is_library || is_shared_runtime(query->binary)) &&
           binary_richness(query->binary) == 1 && !binary_debug_file(query->binary);
}

bool name_search_may_help(const NameQuery *query, const SymbolSources *sources) {
    bool has_dwarf =
        binary_debug_file(query->binary) || binary_section(query->binary, ".debug_info").handle;
    return is_stripped_haskell(query) ||
           (!has_dwarf && (sources->paths || debug_server_is_configured()));
}

static uint64_t code_bytes(const RecoveredNames *names) {
    uint64_t bytes = 0;
    for (guint i = 0; i < names->modules->len; i++) {
        Extent code = g_array_index(names->modules, ModuleSpan, i).code;
        bytes += code.end - code.start;
    }
    return bytes;
}

static void report(const NameQuery *query, const char *step, const GError *error,
                   const atomic_bool *cancelled) {
    if (error && !*cancelled)
        log_notice("%s of the binary with id %s %s; it has fewer names, unless you give its "
                   "unstripped copy with --symbols",
                   step, binary_id(query->binary), error->message);
}

static void recover(const NameQuery *query, const SymbolSources *sources,
                    const atomic_bool *cancelled, FoundNames *found) {
    g_autoptr(GError) error = NULL;
    bool is_contained = query->root != OWN_ROOT;
    found->recovered =
        sources->only_given ? NULL : name_cache_load(query->binary, is_contained, sources->paths);
    bool is_cached = found->recovered;
    if (!is_cached)
        found->recovered = names_recover_alone(query, cancelled, &error);
    report(query, "the analysis", error, cancelled);
    if (!found->recovered)
        return;

    bool may_have_archives =
        !is_shared_runtime(query->binary) && (sources->paths || !sources->only_given);
    g_autoptr(RecoveredNames) matched =
        may_have_archives ? names_recover_from_archives(query, sources, found->recovered, cancelled,
                                                        &found->archive_count, &error)
                          : NULL;
    report(query, "the search for the libraries", error, cancelled);
    // What other archives once gave may be more than today's do.
    if (matched && code_bytes(matched) >= code_bytes(found->recovered)) {
        recovered_names_destroy(found->recovered);
        found->recovered = g_steal_pointer(&matched);
        is_cached = false;
    }
    if (!is_cached && !sources->only_given && !*cancelled)
        name_cache_store(query->binary, is_contained, sources->paths, found->recovered->encoded);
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
