#include "analysis/comparison.h"

#include "analysis/productivity.h"
#include "analysis/span_changes.h"
#include "base/clock.h"
#include "profile/runtime_totals.h"

// Spans with less of the work than this are no measure of it. Those of a timer, for instance, grow
// in number when the program gets slower.
#define LEAST_SHARE_IN_SPANS 0.25

static bool check_events(const Comparison *comparison, GError **error) {
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < comparison->sides[side].count; i++) {
            const EventInfo *event = source_event(&comparison->sides[side].sources[i]);
            if (event->name != comparison->event->name || event->unit != comparison->event->unit)
                return fail(
                    error,
                    "one recording is of '%s' and the other of '%s'; record both with one -e",
                    or_empty(comparison->event->name), or_empty(event->name));
        }
    }
    return true;
}

// `work` has a SpanWork for each run of each side.
static bool choose_basis(Comparison *comparison, SpanWork *const work[SIDE_COUNT], Basis basis,
                         Basis otherwise, GError **error) {
    const Source *first = comparison->sides[BEFORE].sources;
    // With --span, the samples of a span that was missed are left out with it.
    bool selects_spans = first->span || first->slower_than;
    double counts[SIDE_COUNT] = {0};
    double shares[SIDE_COUNT] = {0};
    bool has_gaps = false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t runs = comparison->sides[side].count;
        for (size_t i = 0; i < runs; i++) {
            counts[side] += (double)work[side][i].count;
            shares[side] += work[side][i].share / (double)runs;
            has_gaps |= work[side][i].has_gaps && !selects_spans;
        }
        counts[side] /= (double)runs;
    }
    // A census is a size, and not work that adds up. The wall-clock time of all threads is mostly
    // idle time, which says nothing about the spans.
    bool is_size = source_is_of(first, "heap");
    bool may_follow_spans = !is_size && (!source_is_of(first, "wall") || selects_spans);
    comparison->lacks_spans = has_gaps && may_follow_spans && basis == BASIS_AUTOMATIC;
    if (basis == BASIS_AUTOMATIC && may_follow_spans && !has_gaps &&
        counts[BEFORE] != counts[AFTER] &&
        MAX(shares[BEFORE], shares[AFTER]) >= LEAST_SHARE_IN_SPANS)
        basis = PER_SPAN;
    comparison->basis = basis != BASIS_AUTOMATIC ? basis : is_size ? PER_RUN : otherwise;
    if (basis == PER_SPAN && comparison->spans->len == 0)
        return fail(error,
                    "the two sides have no span in common; record both with --markers, or leave "
                    "out '--per span'");
    return basis != PER_SPAN || !has_gaps ||
           fail(error, "markers were watched only part of the time, so the number of spans is not "
                       "known; compare one kind with '--span LABEL', or record with "
                       "'--probe-budget 100'");
}

static double units_in(const Comparison *comparison, const Source *source, SpanWork work) {
    if (comparison->basis == PER_SPAN)
        return (double)work.count;
    return comparison->basis == PER_SECOND ? seconds_of(source_duration(source)) : 1;
}

static void add_weight(void *total, const Sample *sample, const ShownStack *stack,
                       size_t root_count) {
    *(uint64_t *)total += sample->weight;
}

static void add_value(GArray *values, double value) {
    g_array_append_val(values, value);
}

// Adds to each measure's doubles, and the run's own total to `sum`. A figure of 0 from the runtime
// means that it is not known.
static void measure_run(const Source *source, double factor, GArray *values[MEASURE_COUNT],
                        double *sum) {
    uint64_t total = source_lost_weight(source);
    source_replay(source, (StackConsumer){&total, add_weight});
    add_value(values[MEASURE_TOTAL], (double)total * factor);
    *sum += (double)total;
    if (selector_picks_stacks(source->selector))
        return;
    RuntimeTotals runtime = runtime_totals_sum(source->recording->figures, source->selector);
    Productivity productivity = productivity_of(source);
    if (runtime.values[FIGURE_ALLOCATED_BYTES])
        add_value(values[MEASURE_ALLOCATED],
                  (double)runtime.values[FIGURE_ALLOCATED_BYTES] * factor);
    if (productivity.is_known)
        add_value(values[MEASURE_GC_TIME], (double)productivity.gc_time * factor);
    // The runtime's peak is since the program began, so it says nothing of a stretch of time.
    bool is_whole = source_duration(source) == source->recording->duration;
    uint64_t live = runtime.values[is_whole ? FIGURE_PEAK_LIVE_BYTES : FIGURE_LIVE_BYTES];
    if (live)
        add_value(values[MEASURE_LIVE], (double)live);
}

// Several runs show their scatter, of which the chance in sampling is a part. With one run on each
// side, that part is all that can be known.
static double noise_of(const Comparison *comparison, const Measure *measure,
                       const Estimate *estimates, const char *event) {
    if (estimates[BEFORE].count > 1 || estimates[AFTER].count > 1)
        return noise_between(estimates);
    double grains[SIDE_COUNT] = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        Source sampled;
        if (event && source_find_event(comparison->sides[side].sources, event, &sampled))
            grains[side] = (double)source_grain(&sampled) * comparison->scales[side];
    }
    return noise_of_sampling(measure->means, grains);
}

// A measure that some run lacks gets an empty estimate.
static void estimate_side(Comparison *comparison, int side, const SpanWork *work,
                          Estimate out[MEASURE_COUNT][SIDE_COUNT]) {
    const Runs *runs = &comparison->sides[side];
    GArray *values[MEASURE_COUNT];
    for (MeasureKind kind = 0; kind < MEASURE_COUNT; kind++)
        values[kind] = g_array_new(false, false, sizeof(double));
    double sum = 0;
    for (size_t i = 0; i < runs->count; i++)
        measure_run(&runs->sources[i],
                    comparison->units[BEFORE] / units_in(comparison, &runs->sources[i], work[i]),
                    values, &sum);
    for (MeasureKind kind = 0; kind < MEASURE_COUNT; kind++) {
        out[kind][side] =
            values[kind]->len == runs->count ? estimate_of(values[kind]) : (Estimate){0};
        g_array_unref(values[kind]);
    }
    // The mean leaves outlying runs out, and the functions' figures must add up to it.
    if (sum > 0)
        comparison->scales[side] = out[MEASURE_TOTAL][side].mean / sum;
}

static void take_measures(Comparison *comparison, SpanWork *const work[SIDE_COUNT]) {
    Estimate estimates[MEASURE_COUNT][SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        estimate_side(comparison, side, work[side], estimates);
    const WeightUnit units[MEASURE_COUNT] = {comparison->event->unit, UNIT_BYTES, UNIT_NANOSECONDS,
                                             UNIT_BYTES};
    // The runtime counts bytes exactly, but only for a whole process.
    bool is_counted = comparison->event->unit == UNIT_BYTES &&
                      !selector_picks_stacks(comparison->sides[BEFORE].sources->selector);
    const char *const sampled_by[MEASURE_COUNT] = {
        [MEASURE_TOTAL] = is_counted ? NULL : comparison->event->name, [MEASURE_GC_TIME] = "cpu"};
    for (MeasureKind kind = 0; kind < MEASURE_COUNT; kind++) {
        const Estimate *both = estimates[kind];
        Measure *measure = &comparison->measures[kind];
        *measure = (Measure){both[BEFORE].count > 0 && both[AFTER].count > 0,
                             units[kind],
                             {both[BEFORE].mean, both[AFTER].mean}};
        measure->noise = noise_of(comparison, measure, both, sampled_by[kind]);
    }
}

static bool find_scales(Comparison *comparison, SpanWork *const work[SIDE_COUNT], GError **error) {
    for (int side = 0; side < SIDE_COUNT; side++) {
        const Runs *runs = &comparison->sides[side];
        double sum = 0;
        for (size_t i = 0; i < runs->count; i++) {
            double units = units_in(comparison, &runs->sources[i], work[side][i]);
            if (units <= 0)
                return fail(
                    error, "the selection holds no %s of %s; widen it, or compare with '--per run'",
                    comparison->basis == PER_SPAN ? "span" : "time",
                    event_reader_name(runs->sources[i].recording->events));
            sum += units;
        }
        comparison->units[side] = sum / (double)runs->count;
        comparison->scales[side] = comparison->units[BEFORE] / sum;
    }
    return true;
}

static SpanWork *work_of(const Comparison *comparison, int side) {
    const Runs *runs = &comparison->sides[side];
    SpanWork *work = g_new(SpanWork, runs->count);
    for (size_t i = 0; i < runs->count; i++)
        work[i] = span_changes_work_in(comparison->spans, &runs->sources[i]);
    return work;
}

bool comparison_prepare(Comparison *comparison, const Runs sides[SIDE_COUNT], Basis basis,
                        Basis otherwise, GError **error) {
    *comparison = (Comparison){{sides[BEFORE], sides[AFTER]}, source_event(sides[BEFORE].sources)};
    if (!check_events(comparison, error))
        return false;
    comparison->spans = span_changes_find(sides);
    g_autofree SpanWork *before = work_of(comparison, BEFORE);
    g_autofree SpanWork *after = work_of(comparison, AFTER);
    SpanWork *const work[SIDE_COUNT] = {before, after};
    if (!choose_basis(comparison, work, basis, otherwise, error) ||
        !find_scales(comparison, work, error))
        return false;
    take_measures(comparison, work);
    return true;
}

void comparison_clear(Comparison *comparison) {
    g_clear_pointer(&comparison->spans, g_array_unref);
}

char *comparison_side_name(const Comparison *comparison, int side) {
    const Runs *runs = &comparison->sides[side];
    const char *first = event_reader_name(runs->sources->recording->events);
    return runs->count > 1 ? g_strdup_printf("%s and %zu more", first, runs->count - 1)
                           : g_strdup(first);
}

double measure_growth(const Measure *measure) {
    const double *means = measure->means;
    return means[BEFORE] > 0  ? 100 * (means[AFTER] / means[BEFORE] - 1)
           : means[AFTER] > 0 ? 100
                              : 0;
}

double measure_noise(const Measure *measure) {
    return measure->means[BEFORE] > 0 ? 100 * measure->noise / measure->means[BEFORE] : 0;
}

Verdict comparison_verdict(const Comparison *comparison, double percent) {
    const Measure *total = &comparison->measures[MEASURE_TOTAL];
    if (total->means[AFTER] <= total->means[BEFORE] * (1 + percent / 100))
        return GATE_PASSED;
    return total->means[AFTER] - total->means[BEFORE] > total->noise ? GATE_FAILED
                                                                     : GATE_WITHIN_NOISE;
}
