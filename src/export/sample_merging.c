// A list shrinks first by giving up the order of samples within ever longer windows of time, which
// changes no total. Only if the distinct stacks alone are too many does it give up the calls that
// tell least for their size: light ones, and very deep ones.
#include "export/sample_merging.h"

#include "base/clock.h"

#define FIRST_WINDOW (10 * MILLISECOND)
// More than any size that is asked for has room for. It bounds the memory while samples are added.
#define MAX_SAMPLES 2000000
// Brackets, commas and a weight.
#define BYTES_FOR_A_SAMPLE 16

SampleList sample_list_make(void) {
    return (SampleList){call_tree_create(MERGE_BY_FUNCTION),
                        g_array_new(false, false, sizeof(ListedSample))};
}

void sample_list_clear(SampleList *list) {
    g_clear_pointer(&list->tree, call_tree_destroy);
    g_clear_pointer(&list->samples, g_array_unref);
}

static int compare_samples(const void *left, const void *right, void *context) {
    const ListedSample *a = left;
    const ListedSample *b = right;
    uint64_t window = ((const SampleList *)context)->window;
    if (a->profile != b->profile || window == 0)
        return COMPARE(a->profile, b->profile);
    return a->time / window != b->time / window ? COMPARE(a->time, b->time)
                                                : COMPARE(a->node, b->node);
}

static void merge(SampleList *list) {
    g_array_sort_with_data(list->samples, compare_samples, list);
    ListedSample *samples = (ListedSample *)list->samples->data;
    guint kept = 0;
    for (guint i = 0; i < list->samples->len; i++) {
        if (kept > 0 && list->window > 0 &&
            compare_samples(&samples[kept - 1], &samples[i], list) == 0)
            samples[kept - 1].weight += samples[i].weight;
        else
            samples[kept++] = samples[i];
    }
    g_array_set_size(list->samples, kept);
    list->size_after_merge = kept;
}

// False if one window holds everything already.
static bool widen(SampleList *list) {
    if (list->window > list->latest || list->window > UINT64_MAX / 10)
        return false;
    list->window = list->window ? 10 * list->window : FIRST_WINDOW;
    merge(list);
    return true;
}

void sample_list_add(SampleList *list, ListedSample sample) {
    g_array_append_val(list->samples, sample);
    list->latest = MAX(list->latest, sample.time);
    if (list->samples->len < MAX(2 * list->size_after_merge, MAX_SAMPLES))
        return;
    merge(list);
    while (list->samples->len > MAX_SAMPLES / 2 && widen(list))
        continue;
}

// For each node, the length of its stack as numbers with commas.
static size_t *stack_sizes(const CallTree *tree) {
    size_t *sizes = g_new0(size_t, tree->nodes->len);
    for (uint32_t i = ROOT_NODE + 1; i < tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(tree, i);
        sizes[i] = sizes[node->parent] + 2;
        for (uint32_t rest = node->function; rest >= 10; rest /= 10)
            sizes[i]++;
    }
    return sizes;
}

static size_t size_of(const SampleList *list, const size_t *stack_sizes) {
    size_t size = 0;
    FOR_EACH_ELEMENT (const ListedSample, sample, list->samples)
        size += BYTES_FOR_A_SAMPLE + stack_sizes[sample->node];
    return size;
}

// A stack keeps at least its root frame.
static void drop_light_frames(SampleList *list, const size_t *stack_sizes) {
    g_autofree uint32_t *kept = g_new0(uint32_t, list->tree->nodes->len);
    for (uint32_t i = ROOT_NODE + 1; i < list->tree->nodes->len; i++) {
        const CallNode *node = call_tree_node(list->tree, i);
        kept[i] = (double)node->total >= list->threshold * (double)stack_sizes[i] ||
                          node->parent == ROOT_NODE
                      ? i
                      : kept[node->parent];
    }
    FOR_EACH_ELEMENT (ListedSample, sample, list->samples)
        sample->node = kept[sample->node];
    merge(list);
}

void sample_list_finish(SampleList *list, size_t max_bytes) {
    g_autofree size_t *sizes = stack_sizes(list->tree);
    merge(list);
    while (size_of(list, sizes) > max_bytes && widen(list))
        continue;
    if (size_of(list, sizes) > max_bytes)
        call_tree_finish(list->tree, HEAVIEST_FIRST);
    double total = (double)call_tree_node(list->tree, ROOT_NODE)->total;
    while (size_of(list, sizes) > max_bytes && list->threshold < total) {
        list->threshold = MAX(2 * list->threshold, total / (double)max_bytes / 2);
        drop_light_frames(list, sizes);
    }
}
