#include "analysis/findings/findings.h"

#include "analysis/findings/evidence.h"

static void finding_clear(void *pointer) {
    Finding *finding = pointer;
    g_free(finding->problem);
    g_free(finding->remedy);
}

static void judge(const Evidence *evidence) {
    find_throttling(evidence);
    find_stalls(evidence);
    find_collector_trouble(evidence);
    find_thread_trouble(evidence);
    find_waiting_trouble(evidence);
    find_memory_trouble(evidence);
    find_memory_outside_heap(evidence);
    find_memory_limit(evidence);
    find_descriptor_leak(evidence);
    find_runtime_trouble(evidence);
    find_laziness_trouble(evidence);
    find_unspecialised(evidence);
    find_hot_function(evidence);
}

static int compare_costs(const void *a, const void *b) {
    return COMPARE(((const Finding *)b)->cost, ((const Finding *)a)->cost);
}

GArray *findings_of(const Source *source, GPtrArray *doubts) {
    GArray *findings = ARRAY_OF(Finding, finding_clear);
    evidence_for_each(source, findings, doubts, judge);
    g_array_sort(findings, compare_costs);
    return findings;
}
