// A long recording has too many samples for a page, and too many different stacks.
//
// Samples: successive samples of one stack and thread become one row with their summed weight, at
// the time and lane of one of them, drawn by lot. Totals thus stay exact, and any stretch of time
// looks as if it had been recorded at a lower rate.
//
// Stacks: each different one needs a row however far that goes. So the lightest threads are put
// together, and the lightest branches of the trees are cut, until the rest fits.
#include "export/page/samples.h"

#include "export/page/pruning.h"
#include "profile/abridge.h"
#include "profile/amounts.h"

// For a whole page. A row takes about 40 bytes of it, and a node, in each of two trees, 12.
#define MOST_ROWS 300000
#define MOST_NODES 150000
#define MOST_THREADS 2000
// While samples are still coming, they are merged whenever there are this many rows.
#define MOST_ROWS_IN_MEMORY 2000000

PageSamples *page_samples_create(MergeRule rule, bool keeps_times) {
    PageSamples *samples = g_new(PageSamples, 1);
    *samples = (PageSamples){
        .trees = {call_tree_create_bounded(rule), call_tree_create_bounded(rule)},
        .rows = g_array_new(false, false, sizeof(PageRow)),
        .keeps_times = keeps_times,
        .next_merge = MOST_ROWS_IN_MEMORY,
        .notices = notes_create(),
    };
    page_threads_init(&samples->threads);
    return samples;
}

void page_samples_destroy(PageSamples *samples) {
    if (!samples)
        return;
    for (int i = 0; i < PAGE_TREE_COUNT; i++)
        call_tree_destroy(samples->trees[i]);
    call_tree_destroy(samples->whole);
    page_threads_clear(&samples->threads);
    g_array_unref(samples->rows);
    g_ptr_array_unref(samples->notices);
    g_free(samples);
}

static PageRow *row_at(const PageSamples *samples, size_t index) {
    return &g_array_index(samples->rows, PageRow, index);
}

static guint hash_row(const void *pointer) {
    const PageRow *row = pointer;
    return ((row->nodes[FULL_TREE] * 31 + row->nodes[CHARGED_TREE]) * 8191 + row->thread) * 31 +
           row->spans;
}

static gboolean same_but_for_time(const void *left, const void *right) {
    const PageRow *a = left;
    const PageRow *b = right;
    return memcmp(a->nodes, b->nodes, sizeof a->nodes) == 0 && a->thread == b->thread &&
           a->spans == b->spans && a->activity == b->activity;
}

// Leaves at most `full_rows` rows, and one more for each different stack and thread.
static void merge_rows(PageSamples *samples, size_t full_rows) {
    uint64_t run = samples->keeps_times ? UINT64_MAX : samples->count / full_rows + 1;
    g_autoptr(GHashTable) latest = g_hash_table_new(hash_row, same_but_for_time);
    g_autoptr(GRand) lots = g_rand_new_with_seed(1);
    guint kept = 0;
    for (guint i = 0; i < samples->rows->len; i++) {
        PageRow row = *row_at(samples, i);
        PageRow *open = g_hash_table_lookup(latest, &row);
        if (!open || open->count >= run || (samples->keeps_times && open->time != row.time)) {
            *row_at(samples, kept) = row;
            g_hash_table_add(latest, row_at(samples, kept++));
            continue;
        }
        open->weight += row.weight;
        open->count += row.count;
        if (g_rand_double(lots) * (double)open->weight < (double)row.weight) {
            open->time = row.time;
            open->lane = row.lane;
        }
    }
    g_array_set_size(samples->rows, kept);
}

void page_samples_add(PageSamples *samples, PageRow row) {
    g_array_append_val(samples->rows, row);
    samples->count += row.count;
    if (samples->rows->len < samples->next_merge)
        return;
    merge_rows(samples, MOST_ROWS_IN_MEMORY / 4);
    samples->next_merge = MAX(MOST_ROWS_IN_MEMORY, (size_t)samples->rows->len * 2);
}

static CallTree *merged_by_function(const CallTree *tree) {
    CallTree *merged = call_tree_create(MERGE_BY_FUNCTION);
    g_autofree uint32_t *copies = call_tree_graft(merged, tree);
    for (uint32_t i = 1; i < tree->nodes->len; i++)
        call_tree_node(merged, copies[i])->self += call_tree_node(tree, i)->self;
    call_tree_finish(merged, HEAVIEST_FIRST);
    return merged;
}

static bool prune(PageSamples *samples, int which, size_t most) {
    if (samples->trees[which]->nodes->len <= most + 1)
        return false;
    g_autoptr(CallTree) tree = samples->trees[which];
    if (which == CHARGED_TREE && !samples->whole && !samples->keeps_times)
        samples->whole = merged_by_function(tree);
    call_tree_finish(tree, HEAVIEST_FIRST);
    g_autofree uint32_t *new_nodes = NULL;
    samples->trees[which] = pruning_apply(tree, most, &new_nodes);
    for (guint i = 0; i < samples->rows->len; i++)
        row_at(samples, i)->nodes[which] = new_nodes[row_at(samples, i)->nodes[which]];
    return true;
}

static void reduce_threads(PageSamples *samples, size_t most) {
    if (samples->threads.entries->len <= most || samples->keeps_times)
        return;
    g_autofree uint32_t *numbers = page_threads_reduce(&samples->threads, most);
    for (guint i = 0; i < samples->rows->len; i++)
        row_at(samples, i)->thread = numbers[row_at(samples, i)->thread];
}

static void explain(PageSamples *samples, guint thread_count, bool is_cut) {
    if (samples->rows->len < samples->count && !samples->keeps_times)
        notes_add(samples->notices,
                  "To keep this page small, %s samples are merged into %s. Totals are "
                  "exact, but a shorter range is an estimate; to see one in full, export "
                  "it with --from and --to.",
                  spell_count(samples->count).text, spell_count(samples->rows->len).text);
    if (samples->threads.entries->len < thread_count)
        notes_add(samples->notices,
                  "The lightest threads are listed together as \"other threads\"; "
                  "to see one alone, export it with --thread.");
    if (is_cut)
        notes_add(samples->notices,
                  "There are too many different stacks to keep whole, so "
                  "light and deep ones have %s. %s",
                  LEFT_OUT_FRAME,
                  samples->keeps_times ? "Totals in the table may be low."
                                       : "The table of the whole page still counts those frames.");
}

void page_samples_reduce(PageSamples *samples, size_t event_count) {
    size_t most_rows = MOST_ROWS / event_count;
    size_t most_nodes = MOST_NODES / event_count;
    guint thread_count = samples->threads.entries->len;
    bool is_cut = samples->trees[FULL_TREE]->abridged > 0;
    // Pruning adds leaves to the nodes that it keeps, so only trying shows what is enough.
    for (size_t nodes = most_nodes, threads = MOST_THREADS;;
         nodes /= 2, threads = threads / 4 + 1) {
        reduce_threads(samples, threads);
        size_t largest = 0;
        for (int i = 0; i < PAGE_TREE_COUNT; i++) {
            is_cut |= prune(samples, i, nodes);
            largest = MAX(largest, samples->trees[i]->nodes->len);
        }
        if (samples->rows->len > most_rows)
            merge_rows(samples, most_rows / 2);
        if (nodes == 0 || (largest <= most_nodes && samples->rows->len <= most_rows))
            break;
    }
    g_array_sort(samples->rows, compare_leading_key);
    explain(samples, thread_count, is_cut);
}
