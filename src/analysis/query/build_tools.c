#include "analysis/query/build_tools.h"

// Each may have a version after it, as ghc-9.6.6 has. The kernel cuts names to 15 characters, and
// stack builds with programs called Cabal-simple_ and a hash.
#define DRIVERS "(cabal|stack)(-[0-9.]+)?"
#define TOOLS                                                                                      \
    "^(" DRIVERS "|(ghc|ghc-pkg|hsc2hs|haddock|hpc|alex|happy|c2hs|cpphs|runghc|hspec-discover|"   \
    "tasty-discover)(-(ghc-)?[0-9.]*)?|ghc-iserv.*|[Ss]etup|Cabal-simple.*)$"

GPtrArray *programs_under_build_tool(const Recording *recording) {
    if (!g_regex_match_simple("^(\\S*/)?" DRIVERS " ", or_empty(recording->info.target), 0, 0))
        return NULL;
    g_autoptr(GRegex) tools = g_regex_new(TOOLS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH_VALUE (const SampledProcess *, process, recording->processes) {
        if (process->runtime && process->name && !g_regex_match(tools, process->name, 0, NULL) &&
            !g_ptr_array_find(names, process->name, NULL))
            g_ptr_array_add(names, (void *)process->name);
    }
    return names->len ? g_steal_pointer(&names) : NULL;
}
