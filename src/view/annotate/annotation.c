#include "view/annotate/annotation.h"

#include "profile/amounts.h"
#include "profile/totals.h"
#include "view/terminal.h"

#include <stdio.h>

#define HOT_PERCENT 10
#define SHARES_WIDTH 16

typedef struct {
    Annotation *annotation;
    GHashTable *by_frame;
} Gatherer;

// Recursion is charged to its innermost frame, so that the shares add up.
static void gather(void *context, const Sample *sample, const ShownStack *stack,
                   size_t root_count) {
    const Gatherer *gatherer = context;
    Annotation *annotation = gatherer->annotation;
    size_t depth = stack->depth;
    while (depth > root_count && stack->frames[depth - 1].frame->name != annotation->function)
        depth--;
    const ShownFrame *shown = depth > root_count ? &stack->frames[depth - 1] : NULL;
    if (!shown || !shown->location)
        return;
    Spot *spot = table_slot(gatherer->by_frame, shown->frame, sizeof *spot);
    if (!spot->frame) {
        *spot = (Spot){shown->location, shown->frame};
        g_ptr_array_add(annotation->spots, spot);
    }
    Weights weights = depth == stack->depth ? (Weights){.self = sample->weight}
                                            : (Weights){.calls = sample->weight};
    weights_add(&spot->weights, weights);
    weights_add(&annotation->weights, weights);
}

bool annotation_prepare(Annotation *annotation, const Source *source, const char *function,
                        GError **error) {
    g_autoptr(CallTree) tree = source_tree(source, MERGE_BY_FUNCTION);
    g_autoptr(GArray) rows = totals_by(tree, BY_FUNCTION);
    const TotalsRow *row = totals_find_function(rows, function, error);
    if (!row)
        return false;
    if (row->frame->kind == FRAME_PSEUDO)
        return fail(error, "%s is not code; 'ghc-spy report --callers' shows what is under it",
                    row->name);
    *annotation = (Annotation){text_ref(row->frame->name), g_ptr_array_new_with_free_func(g_free),
                               .profile_weight = call_tree_node(tree, ROOT_NODE)->total,
                               .unit = source_event(source)->unit};
    g_autoptr(GHashTable) by_frame = g_hash_table_new(NULL, NULL);
    source_replay(source, (StackConsumer){&(Gatherer){annotation, by_frame}, gather});
    return true;
}

void annotation_clear(Annotation *annotation) {
    text_unref(annotation->function);
    g_clear_pointer(&annotation->spots, g_ptr_array_unref);
}

void annotation_print_heading(const Annotation *annotation) {
    Weights weights = annotation->weights;
    print_line(STYLE_HEADING, "%s", annotation->function);
    print_line(STYLE_PLAIN,
               "%s in itself and %s in its calls: %.1f%% of the profile. Shares below are of that.",
               spell_weight(weights.self, annotation->unit).text,
               spell_weight(weights.calls, annotation->unit).text,
               percent_of(weights.self + weights.calls, annotation->profile_weight));
}

size_t annotation_print_shares(const Annotation *annotation, Weights weights) {
    const uint64_t parts[] = {weights.self, weights.calls};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        double share = percent_of(parts[i], annotation->weights.self + annotation->weights.calls);
        if (parts[i] > 0)
            print_styled(share >= HOT_PERCENT ? STYLE_HOT : STYLE_PLAIN, "%6.1f%% ", share);
        else
            printf("%*s", SHARES_WIDTH / 2, "");
    }
    return SHARES_WIDTH;
}
