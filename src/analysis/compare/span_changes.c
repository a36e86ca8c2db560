#include "analysis/compare/span_changes.h"

#include "analysis/spans/spans.h"

typedef struct {
    SpanChange change; // with sums in place of means
    double runs[SIDE_COUNT];
} Gathered;

static void change_clear(void *change) {
    text_unref(((SpanChange *)change)->label);
}

static void gather(GArray *order, GHashTable *by_label, const Source *source, int side) {
    g_autoptr(Spans) spans = spans_of(source);
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        if (label->lengths.count == 0)
            continue;
        uint32_t position;
        if (table_number(by_label, label->label, &position))
            g_array_append_vals(order, &(Gathered){{text_ref(label->label)}}, 1);
        Gathered *gathered = &g_array_index(order, Gathered, position);
        gathered->runs[side]++;
        gathered->change.counts[side] += (double)label->lengths.count;
        gathered->change.p50[side] += (double)label->lengths.p50;
        gathered->change.p99[side] += (double)label->lengths.p99;
    }
}

GArray *span_changes_find(const Runs sides[SIDE_COUNT]) {
    g_autoptr(GArray) order = ARRAY_OF(Gathered, NULL);
    g_autoptr(GHashTable) by_label = g_hash_table_new(NULL, NULL);
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < sides[side].count; i++)
            gather(order, by_label, &sides[side].sources[i], side);
    }
    GArray *changes = ARRAY_OF(SpanChange, change_clear);
    FOR_EACH_ELEMENT (Gathered, gathered, order) {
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
            return label->lengths.count;
    }
    return 0;
}

// The spans are in order of their starts, so only a thread's latest outermost one can hold the
// next.
static uint64_t count_outermost(const Spans *spans, GHashTable *labels) {
    g_autoptr(GHashTable) outermost =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    uint64_t count = 0;
    FOR_EACH_ELEMENT (Span, span, spans->spans) {
        if (span->extent != SPAN_WHOLE || !g_hash_table_contains(labels, span->label))
            continue;
        if (!g_hash_table_contains(outermost, span->process))
            g_hash_table_insert(outermost, (void *)span->process, g_hash_table_new(NULL, NULL));
        GHashTable *by_thread = g_hash_table_lookup(outermost, span->process);
        const Span *outer = g_hash_table_lookup(by_thread, as_key(span->haskell_thread));
        if (outer && span->end <= outer->end)
            continue;
        g_hash_table_insert(by_thread, as_key(span->haskell_thread), span);
        count++;
    }
    return count;
}

typedef struct {
    const Spans *spans;
    GHashTable *labels;
    GPtrArray *open;
    uint64_t inside;
    uint64_t all;
} SpanCoverage;

static void add_to_coverage(void *context, const Sample *sample, const ShownStack *stack,
                            size_t root_count) {
    SpanCoverage *coverage = context;
    spans_at(coverage->spans, sample, coverage->open);
    bool is_inside = false;
    FOR_EACH (const Span *, span, coverage->open)
        is_inside |= g_hash_table_contains(coverage->labels, span->label);
    coverage->inside += is_inside ? sample->weight : 0;
    // The collector works for the spans too, but its samples are of no thread.
    coverage->all += is_inside || sample->activity != ACTIVITY_GC ? sample->weight : 0;
}

SpanWork span_changes_work_in(const GArray *changes, const Source *source) {
    if (changes->len == 0)
        return (SpanWork){0};
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changes->len; i++)
        g_hash_table_add(labels, (void *)g_array_index(changes, SpanChange, i).label);
    g_autoptr(Spans) spans = spans_of(source);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    SpanCoverage coverage = {spans, labels, open};
    source_replay(source, (StackConsumer){&coverage, add_to_coverage});
    return (SpanWork){count_outermost(spans, labels),
                      percent_of(coverage.inside, coverage.all) / 100, spans->has_gaps};
}

typedef struct {
    SpanFilter *filter; // NULL if the run has no span of this label
    uint64_t weight;
    uint64_t count;
} Cost;

static void add_to_costs(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    GArray *costs = context;
    FOR_EACH_ELEMENT (Cost, cost, costs)
        cost->weight +=
            cost->filter && span_filter_holds(cost->filter, sample) ? sample->weight : 0;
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
    FOR_EACH_ELEMENT (Cost, cost, costs)
        g_clear_pointer(&cost->filter, span_filter_destroy);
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
