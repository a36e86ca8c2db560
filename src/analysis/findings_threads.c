// Findings about threads that pile up, wait for each other, or do work that is thrown away.
#include "analysis/evidence.h"

#include "profile/amounts.h"

#define FEWEST_SPARKS 1000

static void find_wasted_sparks(const Evidence *evidence) {
    const MetricSet *sparks = evidence_metrics(evidence, "sparks");
    uint64_t converted = metric_value(sparks, "converted");
    uint64_t all = metric_value(sparks, "created") + metric_value(sparks, "overflowed");
    uint64_t cpus = evidence_setting(evidence, "cpus");
    if (all < FEWEST_SPARKS || evidence_setting(evidence, "capabilities") != 1 || cpus < 2 ||
        converted > all / 10)
        return;
    g_autofree char *how = evidence_how_to_set(evidence, "-N");
    evidence_add_finding(
        evidence, "unused-sparks", 1 - 1 / (double)cpus,
        g_strdup_printf(
            "The program made %s sparks for parallel work, but has one capability to run them "
            "on, though it may use %" PRIu64 " CPUs.",
            spell_count(all).text, cpus),
        g_strdup_printf("%s.", how));
}

void find_thread_trouble(const Evidence *evidence) {
    find_wasted_sparks(evidence);
}
