#include "analysis/findings.h"

#include "analysis/evidence.h"

static void finding_clear(void *pointer) {
    Finding *finding = pointer;
    g_free(finding->problem);
    g_free(finding->remedy);
}

void evidence_add_finding(const Evidence *evidence, const char *id, double cost, char *problem,
                          char *remedy) {
    Finding finding = {id, problem, remedy, cost};
    if (recording_process_count(evidence->source->recording) > 1) {
        finding.problem = g_strdup_printf("%s (pid %u): %s", or_empty(evidence->process->name),
                                          evidence->process->pid, problem);
        g_free(problem);
    }
    g_array_append_val(evidence->findings, finding);
}

// Unless it was linked with -rtsopts, a program refuses nearly every RTS option, and exits.
char *evidence_how_to_set(const Evidence *evidence, const char *option) {
    const MetricSet *settings = evidence_metrics(evidence, "settings");
    const Metric *allowed = settings ? metric_set_find(settings, "rts_options") : NULL;
    if (!allowed)
        return g_strdup_printf("Link it with -with-rtsopts=%s", option);
    if (g_strcmp0(allowed->text, "all") == 0)
        return g_strdup_printf("Run it with +RTS %s", option);
    return g_strdup_printf("It was linked without -rtsopts, so link it with -with-rtsopts=%s",
                           option);
}

char *evidence_how_to_record(const Evidence *evidence, const char *events) {
    if (evidence->has_exited)
        return g_strdup_printf("'ghc-spy record -e %s -- COMMAND'", events);
    return g_strdup_printf("'ghc-spy record -e %s -p %u'", events, evidence->process->pid);
}

static void judge(const Evidence *evidence) {
    find_collector_trouble(evidence);
    find_thread_trouble(evidence);
    find_memory_trouble(evidence);
    find_laziness_trouble(evidence);
}

static int compare_costs(const void *a, const void *b) {
    return COMPARE(((const Finding *)b)->cost, ((const Finding *)a)->cost);
}

GArray *findings_of(const Source *source) {
    GArray *findings = g_array_new(false, false, sizeof(Finding));
    g_array_set_clear_func(findings, finding_clear);
    evidence_for_each(source, findings, judge);
    g_array_sort(findings, compare_costs);
    return findings;
}

char *finding_text(const Finding *finding) {
    return g_strconcat(finding->problem, " ", finding->remedy, NULL);
}
