#include "units.h"

#include "export/page/pruning.h"
#include "export/page/samples.h"
#include "profile/totals.h"

#define FUNCTIONS 12
#define SAMPLES 5000
// A page of this many events leaves each 1,000 rows and 500 nodes.
#define EVENTS 300

typedef struct {
    uint64_t selves[FUNCTIONS];
    uint64_t totals[FUNCTIONS];
    uint64_t labelled;
    uint64_t first_half;
} Expected;

static void add_random_sample(PageSamples *samples, Location *const *functions, GRand *lots,
                              uint64_t time, Expected *expected) {
    g_auto(ShownStack) stack = {0};
    uint64_t weight = (uint64_t)g_rand_int_range(lots, 50, 150);
    uint32_t seen = 0, leaf = 0;
    for (int depth = g_rand_int_range(lots, 1, 30); depth > 0; depth--) {
        leaf = g_rand_int(lots) % FUNCTIONS;
        shown_stack_push(&stack, functions[leaf]->frames, NULL);
        expected->totals[leaf] += seen & 1U << leaf ? 0 : weight;
        seen |= 1U << leaf;
    }
    g_auto(Text) label = time % 3 ? NULL : text_new("worker");
    Sample sample = {time, weight, &(SampledProcess){0}, .haskell_thread = time + 1,
                     .label = label};
    PageRow row = {time, weight, 1, .thread = page_threads_add(&samples->threads, &sample, false)};
    for (int i = 0; i < PAGE_TREE_COUNT; i++)
        row.nodes[i] = call_tree_add(samples->trees[i], stack.frames, stack.depth, weight);
    page_samples_add(samples, row);
    expected->selves[leaf] += weight;
    expected->labelled += label ? weight : 0;
    expected->first_half += time < SAMPLES / 2 ? weight : 0;
}

static void check_reduced(const PageSamples *samples, const Expected *expected) {
    Expected found = {0};
    uint64_t count = 0;
    for (guint i = 0; i < samples->rows->len; i++) {
        const PageRow *row = &g_array_index(samples->rows, PageRow, i);
        const Frame *leaf = call_tree_frame(samples->trees[FULL_TREE], row->nodes[FULL_TREE]);
        CU_ASSERT_FATAL(g_ascii_islower(leaf->name[0]));
        found.selves[leaf->name[0] - 'a'] += row->weight;
        found.labelled += g_array_index(samples->threads.entries, PageThread, row->thread).label
                              ? row->weight
                              : 0;
        found.first_half += row->time < SAMPLES / 2 ? row->weight : 0;
        count += row->count;
    }
    g_autoptr(GArray) table = totals_by(samples->whole, BY_FUNCTION);
    for (guint i = 0; i < table->len; i++)
        found.totals[g_array_index(table, TotalsRow, i).name[0] - 'a'] =
            g_array_index(table, TotalsRow, i).total;
    CU_ASSERT_EQUAL(count, SAMPLES);
    CU_ASSERT(memcmp(found.selves, expected->selves, sizeof found.selves) == 0);
    CU_ASSERT(memcmp(found.totals, expected->totals, sizeof found.totals) == 0);
    CU_ASSERT_EQUAL(found.labelled, expected->labelled);
    CU_ASSERT_DOUBLE_EQUAL(percent_of(found.first_half, expected->first_half), 100, 8);
    CU_ASSERT(samples->rows->len <= 1000);
    CU_ASSERT(samples->trees[FULL_TREE]->nodes->len <= 500);
    CU_ASSERT_EQUAL(samples->notices->len, 3);
}

UNIT_TEST(a_reduced_page_is_bounded_and_keeps_its_totals) {
    Location *functions[FUNCTIONS];
    for (int i = 0; i < FUNCTIONS; i++)
        functions[i] = location_create_pseudo(0, (char[]){(char)('a' + i), '\0'});
    for (guint32 seed = 0; seed < 4; seed++) {
        g_autoptr(GRand) lots = g_rand_new_with_seed(seed);
        g_autoptr(PageSamples) samples = page_samples_create(MERGE_BY_LINE, false);
        Expected expected = {0};
        for (uint64_t time = 0; time < SAMPLES; time++)
            add_random_sample(samples, functions, lots, time, &expected);
        page_samples_reduce(samples, EVENTS);
        check_reduced(samples, &expected);
    }
    for (int i = 0; i < FUNCTIONS; i++)
        location_destroy(functions[i]);
}

UNIT_TEST(stacks_of_equal_weight_are_cut_at_the_same_depth) {
    g_autoptr(CallTree) tree = call_tree_create(MERGE_BY_FUNCTION);
    for (int stack = 0; stack < 10; stack++) {
        g_autoptr(Location) function =
            location_create_pseudo(0, (char[]){(char)('a' + stack), '\0'});
        g_auto(ShownStack) frames = {0};
        for (int depth = 0; depth < 100; depth++)
            shown_stack_push(&frames, function->frames, NULL);
        call_tree_add(tree, frames.frames, frames.depth, 1);
    }
    call_tree_finish(tree, BY_NAME);
    g_autofree bool *chosen = pruning_choose_nodes(tree, 200);
    for (uint32_t node = 1; node < tree->nodes->len; node++)
        CU_ASSERT_EQUAL(chosen[node], (node - 1) % 100 < 20);
}
