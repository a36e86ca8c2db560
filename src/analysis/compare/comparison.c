#include "analysis/compare/comparison.h"

#include "analysis/compare/span_changes.h"
#include "analysis/runtime/productivity.h"
#include "base/clock.h"
#include "profile/runtime_totals.h"

#include <math.h>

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

static bool has_exit_with(const Source *source, const char *metric) {
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics) {
        if (g_strcmp0(set->topic, TOPIC_EXIT) == 0 && metric_set_find(set, metric))
            return true;
    }
    return false;
}

// Such a run did all of its work, however many spans that took.
static bool ran_to_its_end(const Source *source) {
    const Recording *recording = source->recording;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, recording->figures) {
        if (g_hash_table_add(seen, (void *)figures->process) &&
            figures->values[FIGURE_CPU_TIME] > 0)
            return false;
    }
    bool has_any = g_hash_table_size(seen) > 0;
    FOR_EACH_ELEMENT (const MetricSet, set, recording->metrics) {
        if (g_strcmp0(set->topic, TOPIC_EXIT) == 0)
            g_hash_table_remove(seen, set->process);
    }
    return has_any && g_hash_table_size(seen) == 0 && !has_exit_with(source, METRIC_KILLED) &&
           source_duration(source) == recording->duration;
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
    bool have_ended = true;
    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t runs = comparison->sides[side].count;
        for (size_t i = 0; i < runs; i++) {
            counts[side] += (double)work[side][i].count;
            shares[side] += work[side][i].share / (double)runs;
            has_gaps |= work[side][i].has_gaps && !selects_spans;
            have_ended &= ran_to_its_end(&comparison->sides[side].sources[i]);
        }
        counts[side] /= (double)runs;
    }
    // A census is a size, and not work that adds up. The wall-clock time of all threads is mostly
    // idle time, which says nothing about the spans.
    bool is_size = source_traits(first)->is_snapshot;
    bool may_follow_spans =
        !is_size && !have_ended && (source_traits(first)->total != TOTAL_THREADS || selects_spans);
    comparison->lacks_spans = has_gaps && may_follow_spans && basis == BASIS_AUTOMATIC;
    if (basis == BASIS_AUTOMATIC && may_follow_spans && !has_gaps &&
        counts[BEFORE] != counts[AFTER] &&
        MAX(shares[BEFORE], shares[AFTER]) >= LEAST_SHARE_IN_SPANS)
        basis = PER_SPAN;
    if (is_size && basis == PER_SECOND)
        return fail_as(
            error, ERROR_USAGE,
            "a census is a size at one moment, and has no rate; leave out '--per second'");
    comparison->basis = basis != BASIS_AUTOMATIC ? basis : is_size ? PER_RUN : otherwise;
    if (basis == PER_SPAN && comparison->spans->len == 0)
        return fail(error, "the two sides have no span in common; record both with -e requests or "
                           "--markers, or leave out '--per span'");
    return basis != PER_SPAN || !has_gaps ||
           fail(error,
                "markers were watched only part of the time, so the number of spans is not known; "
                "compare one kind with '--span LABEL', or record with '--probe-budget 100'");
}

static double units_in(const Comparison *comparison, const Source *source, SpanWork work) {
    if (comparison->basis == PER_SPAN)
        return (double)work.count;
    return comparison->basis == PER_SECOND ? seconds_of(source_duration(source)) : 1;
}

static void add_value(GArray *values, double value) {
    g_array_append_val(values, value);
}

// Adds to each measure's doubles, and returns the run's own total. A figure of 0 from the runtime
// means that it is not known.
static uint64_t measure_run(const Source *source, double factor, GArray *values[MEASURE_COUNT]) {
    uint64_t total =
        source_lost_weight(source) + source_missing_weight(source) + source_counts(source).weight;
    add_value(values[MEASURE_TOTAL], (double)total * factor);
    if (selector_picks_stacks(source->selector))
        return total;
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
    return total;
}

// With one run on each side, the chance in sampling is all the noise that can be known. The runtime
// counts bytes exactly, but only for a whole process.
static double noise_of_single_runs(const Comparison *comparison, MeasureKind kind,
                                   const Measure *measure) {
    bool is_counted = measure->unit == UNIT_BYTES &&
                      !selector_picks_stacks(comparison->sides[BEFORE].sources->selector);
    const char *event = kind == MEASURE_TOTAL ? or_empty(comparison->event->name) : EVENT_CPU;
    double grains[SIDE_COUNT] = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        Source sampled;
        if (!is_counted && source_find_event(comparison->sides[side].sources, event, &sampled))
            grains[side] = (double)source_grain(&sampled) * comparison->scales[side];
    }
    return noise_of_sampling(measure->means, grains);
}

// Empty if some run before has nothing to divide by.
static Estimate estimate_ratio(const GArray *before, const GArray *after) {
    g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < before->len; i++) {
        if (g_array_index(before, double, i) <= 0)
            return (Estimate){0};
        add_value(ratios, g_array_index(after, double, i) / g_array_index(before, double, i));
    }
    return estimate_of(ratios);
}

// The arrays have a double for each run that knows the measure, in the order of the runs.
static Measure measure_of(const Comparison *comparison, MeasureKind kind, GArray *before,
                          GArray *after) {
    const WeightUnit units[MEASURE_COUNT] = {comparison->event->unit, UNIT_BYTES, UNIT_NANOSECONDS,
                                             UNIT_BYTES};
    if (before->len < comparison->sides[BEFORE].count ||
        after->len < comparison->sides[AFTER].count)
        return (Measure){.unit = units[kind], .is_incomplete = before->len + after->len > 0};
    Estimate ratio = comparison->is_paired ? estimate_ratio(before, after) : (Estimate){0};
    Estimate both[SIDE_COUNT] = {estimate_of(before), estimate_of(after)};
    Measure measure = {true, units[kind], {both[BEFORE].mean, both[AFTER].mean}};
    if (ratio.count > 0) {
        measure.means[AFTER] = measure.means[BEFORE] * ratio.mean;
        measure.noise = measure.means[BEFORE] * noise_of_mean(ratio);
    } else if (before->len > 1 || after->len > 1) {
        // Runs scatter in proportion to their length, so a side that has grown fourfold scatters
        // four times as widely as it would if nothing had changed.
        if (both[AFTER].mean > both[BEFORE].mean && both[BEFORE].mean > 0)
            both[AFTER].variance *= pow(both[BEFORE].mean / both[AFTER].mean, 2);
        measure.noise = noise_between(both);
    } else {
        measure.noise = noise_of_single_runs(comparison, kind, &measure);
    }
    return measure;
}

static void take_measures(Comparison *comparison, SpanWork *const work[SIDE_COUNT]) {
    GArray *values[SIDE_COUNT][MEASURE_COUNT];
    double sums[SIDE_COUNT] = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        const Runs *runs = &comparison->sides[side];
        for (MeasureKind kind = 0; kind < MEASURE_COUNT; kind++)
            values[side][kind] = g_array_new(false, false, sizeof(double));
        for (size_t i = 0; i < runs->count; i++) {
            double units = units_in(comparison, &runs->sources[i], work[side][i]);
            sums[side] += (double)measure_run(&runs->sources[i], comparison->units[BEFORE] / units,
                                              values[side]);
        }
    }
    for (MeasureKind kind = 0; kind < MEASURE_COUNT; kind++) {
        comparison->measures[kind] =
            measure_of(comparison, kind, values[BEFORE][kind], values[AFTER][kind]);
        g_array_unref(values[BEFORE][kind]);
        g_array_unref(values[AFTER][kind]);
    }
    // The means leave outlying runs out, and the functions' figures must add up to them.
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (sums[side] > 0)
            comparison->scales[side] = comparison->measures[MEASURE_TOTAL].means[side] / sums[side];
    }
}

static uint64_t start_of(const Runs *runs, size_t index) {
    return runs->sources[index].recording->info.wall_start;
}

// Whether both runs of each pair began before either of the next.
static bool are_paired(const Runs sides[SIDE_COUNT]) {
    bool is_paired = sides[BEFORE].count > 1 && sides[BEFORE].count == sides[AFTER].count;
    for (size_t i = 1; is_paired && i < sides[BEFORE].count; i++)
        is_paired = MAX(start_of(&sides[BEFORE], i - 1), start_of(&sides[AFTER], i - 1)) <
                    MIN(start_of(&sides[BEFORE], i), start_of(&sides[AFTER], i));
    return is_paired;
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
    comparison->is_paired = are_paired(sides);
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

const char *comparison_blind_spot(const Comparison *comparison) {
    bool kills_are_usual = comparison->basis != PER_RUN;
    for (size_t i = 0; i < comparison->sides[BEFORE].count; i++)
        kills_are_usual |= has_exit_with(&comparison->sides[BEFORE].sources[i], METRIC_KILLED);
    for (size_t i = 0; i < comparison->sides[AFTER].count; i++) {
        const Source *source = &comparison->sides[AFTER].sources[i];
        if (!kills_are_usual && has_exit_with(source, METRIC_KILLED))
            return "a process was killed by a signal, and may not have done all its work";
        if (source_traits(source)->total == TOTAL_BYTES && has_exit_with(source, METRIC_UNCOUNTED))
            return "a process ended before its allocation could be read";
        if (source_shortfall(source) > source_missing_weight(source))
            return "samples are missing, and may belong to the selection";
    }
    return NULL;
}

Verdict comparison_verdict(const Comparison *comparison, double percent) {
    const Measure *total = &comparison->measures[MEASURE_TOTAL];
    if (total->means[AFTER] <= total->means[BEFORE] * (1 + percent / 100))
        return GATE_PASSED;
    return total->means[AFTER] - total->means[BEFORE] > total->noise ? GATE_FAILED
                                                                     : GATE_WITHIN_NOISE;
}
