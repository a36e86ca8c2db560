// A comparison as a differential flame graph.
#include "view/diff/comparison_view.h"

#include "analysis/compare/changes.h"
#include "export/flame_graph.h"
#include "export/page/html.h"

static CallTree *scaled_tree(const Comparison *comparison, int side) {
    CallTree *tree = comparison_tree(comparison, side, false);
    for (uint32_t i = 0; i < tree->nodes->len; i++)
        call_tree_node(tree, i)->self =
            rounded((double)call_tree_node(tree, i)->self * comparison->scales[side]);
    call_tree_finish(tree, BY_NAME);
    return tree;
}

void comparison_write_svg(const Comparison *comparison, FILE *out) {
    g_autoptr(CallTree) earlier = scaled_tree(comparison, BEFORE);
    g_autoptr(CallTree) later = scaled_tree(comparison, AFTER);
    // For each node of the earlier tree, the one with the same path in the later.
    g_autofree uint32_t *counterparts = call_tree_graft(later, earlier);
    g_autofree uint64_t *before = g_new0(uint64_t, later->nodes->len);
    for (uint32_t i = 1; i < earlier->nodes->len; i++)
        before[counterparts[i]] = call_tree_node(earlier, i)->total;
    g_autofree char *from = comparison_side_name(comparison, BEFORE);
    g_autofree char *to = comparison_side_name(comparison, AFTER);
    g_autofree char *title = g_strdup_printf("Red grew and blue shrank, from %s to %s", from, to);
    flame_graph_write(later, before, title, comparison->event->unit, out);
}

static double unit_noise(const Comparison *comparison, int side) {
    double grain = (double)source_grain(comparison->sides[side].sources) * comparison->scales[side];
    return noise_of_sampling((double[SIDE_COUNT]){1}, (double[SIDE_COUNT]){grain});
}

void comparison_write_page(const Comparison *comparison, const ComparisonOptions *options,
                           FILE *out) {
    g_autoptr(CallTree) earlier = comparison_tree(comparison, BEFORE, true);
    g_autoptr(CallTree) later = comparison_tree(comparison, AFTER, true);
    g_autoptr(CallTree) whole_earlier = comparison_tree(comparison, BEFORE, false);
    g_autoptr(CallTree) whole_later = comparison_tree(comparison, AFTER, false);
    g_autofree char *from = comparison_side_name(comparison, BEFORE);
    g_autofree char *to = comparison_side_name(comparison, AFTER);
    g_autoptr(GPtrArray) notes = comparison_notes(comparison, options);
    comparison_add_figures(comparison, notes);
    html_write_difference((PageSide[]){{earlier, comparison->scales[BEFORE], from, whole_earlier,
                                        unit_noise(comparison, BEFORE)},
                                       {later, comparison->scales[AFTER], to, whole_later,
                                        unit_noise(comparison, AFTER)}},
                          comparison->event, notes, out);
}
