#include "inspect/inspection_advice.h"

#include "profile/sample.h"

#define PACKAGES_NAMED_IN_ADVICE 6
#define GOOD_PERCENT 90

static int compare_most_first(const void *a, const void *b, void *counts) {
    return COMPARE(GPOINTER_TO_SIZE(g_hash_table_lookup(counts, b)),
                   GPOINTER_TO_SIZE(g_hash_table_lookup(counts, a)));
}

static bool comes_with_ghc(const char *package) {
    static const char *const packages[] = {
        "array",      "base",      "binary",     "bytestring",   "Cabal",        "containers",
        "deepseq",    "directory", "exceptions", "filepath",     "haskeline",    "mtl",
        "os-string",  "parsec",    "pretty",     "process",      "stm",          "template-haskell",
        "terminfo",   "text",      "time",       "unix",         "transformers", "ghc",
        "ghc-bignum", "ghc-boot",  "ghc-prim",   "ghc-internal", "ghc-boot-th",  "ghc-heap",
        "ghci",       "hpc",       "xhtml",      "Cabal-syntax", "integer-gmp",  "integer-wired-in",
        NULL};
    return g_strv_contains(packages, package);
}

static void advise_libraries(Inspection *inspection, GHashTable *guessed) {
    g_autoptr(GList) packages =
        g_list_sort_with_data(g_hash_table_get_keys(guessed), compare_most_first, guessed);
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    for (const GList *at = packages; at && count < PACKAGES_NAMED_IN_ADVICE; at = at->next) {
        if (!at->data || strcmp(at->data, "main") == 0 || comes_with_ghc(at->data))
            continue;
        g_autofree char *lower = g_ascii_strdown(at->data, -1);
        g_string_append_printf(names, " libghc-%s-dev", lower);
        count++;
    }
    if (inspection->archives == 0)
        g_string_prepend(names, " ghc");
    // Shared libraries keep their symbols, and the rest of such a program is its own code.
    if (names->len > 0 && inspection->haskell_libraries == 0)
        g_ptr_array_add(
            inspection->advice,
            g_strdup_printf(
                "With no rebuild: provide the static libraries that it was "
                "linked from. For a Debian program, as far as they are packaged: apt install%s",
                names->str));
    g_ptr_array_add(inspection->advice,
                    g_strdup("With no rebuild: give its unstripped twin, its debug file or its "
                             "build directory with --symbols PATH."));
}

static void add(Inspection *inspection, const char *advice) {
    g_ptr_array_add(inspection->advice, g_strdup(advice));
}

static void advise_flags(Inspection *inspection) {
    RtsLayout layout = rts_layout(inspection->version, inspection->way);
    const Coverage *all = &inspection->coverage;
    bool has_flag = inspection->mapped_tables > 0 || inspection->exposed_symbols > 0 ||
                    all->with_source > 0 || inspection->own_coverage.with_source > 0 ||
                    inspection->sibling;
    if (!has_flag && layout.has_info_table_map && !inspection->gets_debug_information)
        add(inspection,
            "On this CPU, GHC ignores -g and -fexpose-internal-symbols. Only an info-table map "
            "names the "
            "functions that you do not export, here or from another build given with --symbols.");
    else if (!has_flag && layout.has_info_table_map)
        add(inspection,
            "To name the functions that you do not export: build with -fexpose-internal-symbols, "
            "which changes no machine code, and do not strip; or keep such a build for --symbols. "
            "In cabal.project: 'package *' with 'ghc-options: -fexpose-internal-symbols', "
            "'library-stripping: False' and 'executable-stripping: False'. "
            "With stack: --no-strip --ghc-options=-fexpose-internal-symbols. "
            "With Nix: haskell.lib.dontStrip (haskell.lib.appendConfigureFlag drv "
            "\"--ghc-option=-fexpose-internal-symbols\").");
    if (has_flag && percent_of(all->by_quality[NAME_EXACT], all->probes) < GOOD_PERCENT)
        add(inspection,
            "Its dependencies were built without the flag that names its own code. To name theirs, "
            "set it under 'package *' in cabal.project, or for \"$everything\" in stack.yaml; the "
            "libraries that come with GHC stay as they are.");
}

static void advise_source_lines(Inspection *inspection) {
    RtsLayout layout = rts_layout(inspection->version, inspection->way);
    if (inspection->mapped_tables == 0 && layout.has_info_table_map)
        g_ptr_array_add(
            inspection->advice,
            g_strdup_printf("For names that survive stripping, with each closure's line and type: "
                            "build with -finfo-table-map%s.",
                            layout.has_original_thunk_info ? " -forig-thunk-info" : ""));
    if (inspection->gets_debug_information &&
        (!(inspection->has_dwarf || inspection->sibling) ||
         inspection->coverage.with_source + inspection->own_coverage.with_source == 0))
        g_ptr_array_add(
            inspection->advice,
            g_strdup_printf(
                "For %sthe source line of each instruction: build with -g (cabal: "
                "--enable-debug-info --disable-executable-stripping). Such a build of the "
                "same source also names recordings of this one, with --symbols.",
                layout.has_info_table_map ? ""
                                          : "the names of functions that you do not export, and "));
}

void inspection_advise(Inspection *inspection, GHashTable *guessed) {
    const Coverage *all = &inspection->coverage;
    advise_flags(inspection);
    if (inspection->is_stripped && !inspection->has_debug_file &&
        percent_of(all->by_quality[NAME_GUESSED] + all->by_quality[NAME_UNKNOWN], all->probes) > 1)
        advise_libraries(inspection, guessed);
    advise_source_lines(inspection);
}
