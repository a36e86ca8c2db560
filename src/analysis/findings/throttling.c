// The finding about a cgroup that uses up its CPU quota. All its threads then stand still until the
// next period, whatever they were doing.
#include "analysis/findings/evidence.h"

#include "analysis/runtime/throttling.h"
#include "profile/amounts.h"

#define LEAST_SHARE 0.05

void find_throttling(const Evidence *evidence) {
    Throttling throttling = throttling_of(evidence->source);
    if (throttling.share < LEAST_SHARE)
        return;
    g_autofree char *option = g_strdup_printf("-N%" PRIu64, evidence_cpus(evidence));
    g_autofree char *how = evidence_setting(evidence, "capabilities") > evidence_cpus(evidence)
                               ? evidence_how_to_set(evidence, option)
                               : NULL;
    evidence_add_finding(
        evidence, "cpu-throttled", throttling.share,
        g_strdup_printf("Its cgroup may use %s of CPU time in each %s. It ran out, and so stood "
                        "still for up to %s, or %.0f%% of the time.",
                        spell_time(throttling.quota).text, spell_time(throttling.period).text,
                        spell_time(throttling.time).text, 100 * throttling.share),
        g_strdup_printf("Raise the container's CPU limit, or do less work.%s%s%s", how ? " " : "",
                        or_empty(how),
                        how ? ", so that it spends the quota no faster than it gets it." : ""));
}
