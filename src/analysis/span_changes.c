#include "analysis/span_changes.h"

#include "analysis/spans.h"

typedef struct {
    SpanChange change; // with sums in place of means
    double runs[SIDE_COUNT];
} Gathered;

static Spans *spans_of(const Source *source) {
    return spans_find(source->recording, source->selector, source->span, source->slower_than);
}

static void change_clear(void *change) {
    text_unref(((SpanChange *)change)->label);
}

static void gather(GPtrArray *order, GHashTable *by_label, const Source *source, int side) {
    g_autoptr(Spans) spans = spans_of(source);
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        if (label->count == 0)
            continue;
        Gathered *gathered = g_hash_table_lookup(by_label, label->label);
        if (!gathered) {
            gathered = g_new0(Gathered, 1);
            gathered->change.label = text_ref(label->label);
            g_hash_table_insert(by_label, (void *)label->label, gathered);
            g_ptr_array_add(order, gathered);
        }
        gathered->runs[side]++;
        gathered->change.counts[side] += (double)label->count;
        gathered->change.p50[side] += (double)label->p50;
        gathered->change.p99[side] += (double)label->p99;
    }
}

GArray *span_changes_find(const Runs sides[SIDE_COUNT]) {
    g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_label = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side].count; i++)
            gather(order, by_label, &sides[side].sources[i], side);
    }
    GArray *changes = g_array_new(false, false, sizeof(SpanChange));
    g_array_set_clear_func(changes, change_clear);
    FOR_EACH (Gathered *, gathered, order) {
        SpanChange *change = &gathered->change;
        for (int side = 0; side < SIDE_COUNT; side++) {
            double runs = MAX(gathered->runs[side], 1);
            change->counts[side] /= runs;
            change->p50[side] /= runs;
            change->p99[side] /= runs;
        }
        if (change->counts[BEFORE] > 0 && change->counts[AFTER] > 0)
            g_array_append_vals(changes, change, 1);
        else
            change_clear(change);
    }
    return changes;
}

static uint64_t count_of(const Spans *spans, Text wanted) {
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        if (label->label == wanted)
            return label->count;
    }
    return 0;
}

uint64_t span_changes_count_in(const GArray *changes, const Source *source) {
    g_autoptr(GHashTable) common = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changes->len; i++)
        g_hash_table_add(common, (void *)g_array_index(changes, SpanChange, i).label);
    g_autoptr(Spans) spans = spans_of(source);
    uint64_t count = 0;
    FOR_EACH (const SpanLabel *, label, spans->labels)
        count += g_hash_table_contains(common, label->label) ? label->count : 0;
    return count;
}

typedef struct {
    SpanFilter *filter; // NULL if the run has no span of this label
    uint64_t weight;
    uint64_t count;
} Cost;

static void add_to_costs(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    GArray *costs = context;
    for (guint i = 0; i < costs->len; i++) {
        Cost *cost = &g_array_index(costs, Cost, i);
        cost->weight +=
            cost->filter && span_filter_holds(cost->filter, sample) ? sample->weight : 0;
    }
}

static void add_run(GArray *costs, const GArray *changes, const Source *source) {
    g_autoptr(Spans) spans = spans_of(source);
    for (guint i = 0; i < costs->len; i++) {
        Cost *cost = &g_array_index(costs, Cost, i);
        Text label = g_array_index(changes, SpanChange, i).label;
        cost->filter = span_filter_create(source->recording, label, source->slower_than, NULL);
        cost->count += count_of(spans, label);
    }
    source_replay(source, (StackConsumer){costs, add_to_costs});
    for (guint i = 0; i < costs->len; i++)
        g_clear_pointer(&g_array_index(costs, Cost, i).filter, span_filter_destroy);
}

void span_changes_add_costs(GArray *changes, const Runs sides[SIDE_COUNT], size_t most) {
    for (int side = 0; side < SIDE_COUNT && changes->len > 0; side++) {
        g_autoptr(GArray) costs = g_array_new(false, true, sizeof(Cost));
        g_array_set_size(costs, (guint)MIN(changes->len, most));
        for (size_t i = 0; i < sides[side].count; i++)
            add_run(costs, changes, &sides[side].sources[i]);
        for (guint i = 0; i < costs->len; i++) {
            const Cost *cost = &g_array_index(costs, Cost, i);
            g_array_index(changes, SpanChange, i).costs[side] =
                (double)cost->weight / (double)MAX(cost->count, 1);
        }
    }
}
