#include "analysis/compare/span_changes.h"

#include "analysis/spans/span_filter.h"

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
        if (label->timed == 0)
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

// Requests are counted exactly, and any other span is a step of one. Without them: each thread's
// spans are in order of their starts, so only its latest outermost one can hold the next.
static uint64_t count_outermost(const Spans *spans, GHashTable *labels) {
    uint64_t count = 0;
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        if (label->kind == SPAN_OF_REQUEST && g_hash_table_contains(labels, label->label))
            count += label->lengths.count;
    }
    if (count > 0)
        return count;
    Span outer = {0};
    for (uint64_t i = 0; i < span_store_count(spans->index->spans); i++) {
        Span span = span_store_at(spans->index->spans, i);
        bool is_inside = span.haskell_thread == outer.haskell_thread &&
                         span.process == outer.process && span.end <= outer.end;
        if (is_inside || span.extent != SPAN_WHOLE || !span_is_chosen(&spans->choice, &span) ||
            !g_hash_table_contains(labels, span.name->text))
            continue;
        outer = span;
        count++;
    }
    return count;
}

typedef struct {
    const Spans *spans;
    GHashTable *labels;
    GArray *open;
    bool is_weighed; // the samples come through a filter of spans
    uint64_t inside;
    uint64_t all;
} SpanCoverage;

static void add_to_coverage(void *context, const Sample *sample, const ShownStack *stack,
                            size_t root_count) {
    SpanCoverage *coverage = context;
    GArray *open = coverage->open;
    spans_at(coverage->spans, sample, open);
    for (guint i = open->len; i-- > 0;) {
        if (!g_hash_table_contains(coverage->labels, g_array_index(open, Span, i).name->text))
            g_array_remove_index_fast(open, i);
    }
    coverage->inside +=
        sample->weight * (coverage->is_weighed ? open->len > 0 : spans_weigh(open, sample));
    // The collector works for the spans too, but its samples are of no thread.
    coverage->all += open->len > 0 || sample->activity != ACTIVITY_GC ? sample->weight : 0;
}

SpanWork span_changes_work_in(const GArray *changes, const Source *source) {
    if (changes->len == 0)
        return (SpanWork){0};
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < changes->len; i++)
        g_hash_table_add(labels, (void *)g_array_index(changes, SpanChange, i).label);
    g_autoptr(Spans) spans = spans_of(source);
    g_autoptr(GArray) open = ARRAY_OF(Span, NULL);
    SpanCoverage coverage = {spans, labels, open, source->span || source->slower_than};
    source_replay(source, (StackConsumer){&coverage, add_to_coverage});
    return (SpanWork){count_outermost(spans, labels),
                      MIN(percent_of(coverage.inside, coverage.all) / 100, 1), spans->has_gaps};
}

typedef struct {
    SpanFilter *filter; // NULL if the run has no span of this label
    bool is_weighed;    // as in SpanCoverage
    uint64_t weight;
    uint64_t count;
} Cost;

static void add_to_costs(void *context, const Sample *sample, const ShownStack *stack,
                         size_t root_count) {
    GArray *costs = context;
    FOR_EACH_ELEMENT (Cost, cost, costs) {
        uint64_t factor = cost->filter ? span_filter_weigh(cost->filter, sample) : 0;
        cost->weight += sample->weight * (cost->is_weighed ? factor > 0 : factor);
    }
}

static void add_run(GArray *costs, const GArray *changes, const Source *source) {
    g_autoptr(Spans) spans = spans_of(source);
    for (guint i = 0; i < costs->len; i++) {
        Cost *cost = &g_array_index(costs, Cost, i);
        Text label = g_array_index(changes, SpanChange, i).label;
        cost->filter = span_filter_create(source->recording, label, source->slower_than, NULL);
        cost->is_weighed = source->span || source->slower_than;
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
