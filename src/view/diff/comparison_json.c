#include "view/diff/comparison_view.h"

#include "analysis/compare/changes.h"
#include "analysis/compare/span_changes.h"
#include "export/json.h"

#define USUAL_SPANS 100

static json_t *pair_of(const double *means) {
    return json_pack("{so so}", "before", json_count(rounded(means[BEFORE])), "after",
                     json_count(rounded(means[AFTER])));
}

static json_t *measures_of(const Comparison *comparison) {
    static const char *const names[MEASURE_COUNT] = {"total", "allocated_bytes", "gc_nanoseconds",
                                                     "live_bytes"};
    json_t *measures = json_object();
    for (MeasureKind kind = 0; kind < MEASURE_COUNT; kind++) {
        const Measure *measure = &comparison->measures[kind];
        json_t *entry = measure->is_known ? pair_of(measure->means) : json_null();
        json_add(entry, "{sf sf}", "growth_percent", measure_growth(measure), "noise_percent",
                 measure_noise(measure));
        json_object_set_new(measures, names[kind], entry);
    }
    return measures;
}

static json_t *span_changes_of(const Comparison *comparison, size_t limit) {
    span_changes_add_costs(comparison->spans, comparison->sides, limit);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(comparison->spans->len, limit); i++) {
        const SpanChange *span = &g_array_index(comparison->spans, SpanChange, i);
        json_add(list, "{so so so so s{sf sf}}", "name", json_text(span->label), "count",
                 pair_of(span->counts), "p50", pair_of(span->p50), "p99", pair_of(span->p99),
                 "cost", "before", span->costs[BEFORE], "after", span->costs[AFTER]);
    }
    return list;
}

static json_t *gate_of(const Comparison *comparison, const ComparisonOptions *options) {
    if (!options->has_gate)
        return json_null();
    Verdict verdict = comparison_verdict(comparison, options->gate_percent);
    return json_pack("{sf sb sb}", "fail_above_percent", options->gate_percent, "failed",
                     verdict == GATE_FAILED, "unsure", verdict == GATE_WITHIN_NOISE);
}

// `total` and `changes` are of the mean run as it was recorded. `measures` and the percentages are
// on the basis that `per` names.
void comparison_print_json(const Comparison *comparison, const ComparisonOptions *options) {
    static const char *const bases[] = {
        [PER_RUN] = "run", [PER_SPAN] = "span", [PER_SECOND] = "second"};
    const double runs[SIDE_COUNT] = {(double)comparison->sides[BEFORE].count,
                                     (double)comparison->sides[AFTER].count};
    g_autoptr(GArray) changes = comparison_changes(comparison, options->key, false,
                                                   (double[]){1 / runs[BEFORE], 1 / runs[AFTER]});
    double totals[SIDE_COUNT] = {0};
    json_t *list = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        totals[BEFORE] += change->self[BEFORE];
        totals[AFTER] += change->self[AFTER];
        if (!options->limit || i < options->limit || changes->len - i <= options->limit)
            json_add(list, "{so so so}", "name", json_text(change->name), "self",
                     pair_of(change->self), "total", pair_of(change->total));
    }
    const Measure *total = &comparison->measures[MEASURE_TOTAL];
    g_autoptr(GPtrArray) gaps = notes_create();
    comparison_add_gaps(comparison, gaps);
    json_write(json_pack("{so ss so sb so ss sf sf so so so so so}", "event",
                         json_text(comparison->event->name), "unit", weight_unit_name(total->unit),
                         "runs", pair_of(runs), "paired", comparison->is_paired, "total",
                         pair_of(totals), "per", bases[comparison->basis], "growth_percent",
                         measure_growth(total), "noise_percent", measure_noise(total), "gate",
                         gate_of(comparison, options), "measures", measures_of(comparison), "spans",
                         span_changes_of(comparison, options->limit ? options->limit : USUAL_SPANS),
                         "changes", list, "warnings", json_texts(gaps)),
               stdout, true);
}
