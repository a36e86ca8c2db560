// An RTS option is cheap to try, and so would be tried first. Where one of the program's own
// functions costs more than the option can save, this ranks that function ahead of it.
#include "analysis/findings/evidence.h"

#include "analysis/query/own_code.h"
#include "profile/amounts.h"

#define LEAST_SHARE 0.25

static void add_to_tree(void *tree, const Sample *sample, const ShownStack *stack,
                        size_t root_count) {
    if (sample->activity != ACTIVITY_GC)
        call_tree_add(tree, stack->frames, stack->depth, sample->weight);
}

// The cost of the process's costliest finding, if an option is its remedy; or else 0.
static double cost_of_leading_option(const Evidence *evidence) {
    static const char *const options[] = {"small-nursery",         "parallel-gc",   "idle-gc",
                                          "too-many-capabilities", "unused-sparks", NULL};
    const Finding *leading = NULL;
    for (guint i = evidence->first_finding; i < evidence->findings->len; i++) {
        const Finding *finding = &g_array_index(evidence->findings, Finding, i);
        leading = !leading || finding->cost > leading->cost ? finding : leading;
    }
    return leading && g_strv_contains(options, leading->id) ? leading->cost : 0;
}

void find_hot_function(const Evidence *evidence) {
    double rival = cost_of_leading_option(evidence);
    Source cpu;
    if (rival <= 0 || !source_find_event(evidence->source, EVENT_CPU, &cpu))
        return;
    g_autoptr(CallTree) tree = call_tree_create_bounded(MERGE_BY_FUNCTION);
    source_replay_charged(&cpu, (StackConsumer){tree, add_to_tree});
    call_tree_finish(tree, HEAVIEST_FIRST);
    g_autoptr(GHashTable) packages = own_packages_of(cpu.recording);
    g_autoptr(GArray) rows = own_rows_of(tree, packages);
    const OwnRow *row = (const OwnRow *)rows->data;
    double share = rows->len ? fraction_of(row->totals.self, evidence->cpu_time) : 0;
    if (share < LEAST_SHARE || share <= rival)
        return;
    bool is_in_callee = row->part.weight > row->totals.self / 2;
    g_autofree char *quoted = g_shell_quote(row->totals.name);
    evidence_add_finding(
        evidence, "hot-function", share,
        g_strdup_printf(
            "%s takes %.0f%% of the CPU time%s%s. That is more than the option below can save.",
            row->totals.name, 100 * share, is_in_callee ? ", mostly in " : "",
            is_in_callee ? row->part.name : ""),
        g_strdup_printf(
            "See whether it need do that work, or so often: ghc-spy report --callers %s", quoted));
}
