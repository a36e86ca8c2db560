// The finding about long chains of thunks.
#include "analysis/findings/evidence.h"

#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/deep_chains.h"

// Plain recursion and shorter chains are common in healthy programs.
#define LEAST_DEPTH 2000
#define LEAST_SHARE 0.15
#define LEAST_TIME (50 * MILLISECOND)

static char *remedy_for(const DeepChain *chain) {
    Text builder = deep_chain_builder(chain);
    // The thunks of a left-nested append run the library's code, whoever built them.
    if (g_str_has_suffix(chain->function, ".++"))
        return g_strdup(
            "Look for a list that is appended to again and again, as in xs ++ [x], and add at "
            "its front or use Data.Sequence.");
    return g_strdup_printf(
        "%s%s%sForce each value as it is made, with a bang pattern, a strict field, foldl' "
        "or modifyIORef'.",
        builder ? "They were built in " : "", or_empty(builder),
        builder ? ". " : "They were built elsewhere, perhaps by a lazy accumulator. ");
}

void find_laziness_trouble(const Evidence *evidence) {
    g_autoptr(GPtrArray) chains = deep_chains_sorted(evidence->chains);
    FOR_EACH (const DeepChain *, chain, chains) {
        // The collector's time is left out of the whole, since a long chain is what keeps it busy.
        double share = fraction_of(chain->weight,
                                   evidence->cpu_time - MIN(evidence->gc_time, evidence->cpu_time));
        if (!deep_chain_is_lazy(chain) || chain->deepest < LEAST_DEPTH || share < LEAST_SHARE ||
            chain->weight < LEAST_TIME)
            continue;
        evidence_add_finding(evidence, "deep-chain", fraction_of(chain->weight, evidence->cpu_time),
                             g_strdup_printf("%.0f%% of the CPU time goes to evaluating chains of "
                                             "up to %s thunks, each of which "
                                             "needs the next, in %s.",
                                             percent_of(chain->weight, evidence->cpu_time),
                                             spell_count(chain->deepest).text, chain->function),
                             remedy_for(chain));
        return;
    }
}
