#include "view/diff/comparison_view.h"

#include "analysis/compare/changes.h"
#include "analysis/compare/span_changes.h"
#include "analysis/query/probe_gaps.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "view/report/sections.h"
#include "view/terminal.h"

#include <math.h>

#define USUAL_ROWS 12
#define NOISY_ROWS 3
#define SPANS_IN_NOTES 3

uint64_t rounded(double value) {
    return (uint64_t)CLAMP(value + 0.5, 0, 9e18);
}

static Amount spell_mean(double mean, WeightUnit unit) {
    return spell_weight(rounded(mean), unit);
}

static Amount spell_difference(const double *means, WeightUnit unit) {
    Amount amount;
    g_snprintf(amount.text, sizeof amount.text, "%c%s", means[AFTER] >= means[BEFORE] ? '+' : '-',
               spell_mean(fabs(means[AFTER] - means[BEFORE]), unit).text);
    return amount;
}

static char *describe_verdict(const Comparison *comparison, double allowed) {
    const Measure *total = &comparison->measures[MEASURE_TOTAL];
    Verdict verdict = comparison_verdict(comparison, allowed);
    if (verdict == GATE_FAILED)
        return g_strdup_printf("FAILED: it grew by %.1f%%, which is more than the %g%% allowed and "
                               "than the noise of %.1f%%.",
                               measure_growth(total), allowed, measure_noise(total));
    if (verdict == GATE_WITHIN_NOISE)
        return g_strdup_printf(
            "Passed, but unsure: it grew by %.1f%%, which may be noise. To tell, give more runs, "
            "and make each old one together with a new one.",
            measure_growth(total));
    if (measure_growth(total) + measure_noise(total) > 2 * allowed && allowed > 0)
        return g_strdup_printf(
            "Passed, but noise of %.1f%% could hide a change of twice the %g%% allowed. To see "
            "one, give more runs, and make each old one together with a new one.",
            measure_noise(total), allowed);
    return g_strdup_printf("Passed: it did not grow by more than %g%%.", allowed);
}

// For the first run of each side that has any.
void comparison_add_gaps(const Comparison *comparison, GPtrArray *notes) {
    for (int side = 0; side < SIDE_COUNT; side++) {
        guint earlier = notes->len;
        for (size_t i = 0; i < comparison->sides[side].count && notes->len == earlier; i++) {
            const Source *source = &comparison->sides[side].sources[i];
            char *own[] = {source_check_note(source), probe_gaps_note(source)};
            for (size_t j = 0; j < G_N_ELEMENTS(own); j++) {
                if (own[j])
                    notes_add(notes, "%s: %s", event_reader_name(source->recording->events),
                              own[j]);
                g_free(own[j]);
            }
        }
    }
}

GPtrArray *comparison_notes(const Comparison *comparison, const ComparisonOptions *options) {
    GPtrArray *notes = notes_create();
    const double *units = comparison->units;
    if (options->has_gate)
        g_ptr_array_add(notes, describe_verdict(comparison, options->gate_percent));
    comparison_add_gaps(comparison, notes);
    if (comparison->sides[BEFORE].sources->programs || comparison->sides[AFTER].sources->programs)
        notes_add(notes, "The build tools are left out; --pid NAME chooses processes.");
    if (comparison->basis == PER_SPAN)
        notes_add(notes,
                  "There were %s spans before and %s after, so the figures after are scaled to the "
                  "same number. '--per run' leaves them as they were.",
                  spell_count(rounded(units[BEFORE])).text,
                  spell_count(rounded(units[AFTER])).text);
    if (comparison->measures[MEASURE_ALLOCATED].is_incomplete)
        notes_add(notes, "Some runs lack the runtime's figures, so allocation, GC time and live "
                         "data are not compared. A very short run can end before they are read.");
    if (comparison->lacks_spans)
        notes_add(
            notes,
            "Markers were watched only part of the time, so the sides may have done different "
            "amounts of work. '--span LABEL' compares the cost of one kind of span.");
    if (comparison->basis == PER_SECOND)
        notes_add(notes,
                  "The sides last %s and %s, so the figures after are scaled to the same length. "
                  "'--per run' leaves them as they were.",
                  spell_time(rounded(units[BEFORE] * SECOND)).text,
                  spell_time(rounded(units[AFTER] * SECOND)).text);
    if (options->has_gate && comparison->sides[BEFORE].count + comparison->sides[AFTER].count == 2)
        notes_add(notes, "With one run on each side, the noise is only that of sampling. Give "
                         "several, as in 'diff old/* vs new/*', to count how runs differ too.");
    return notes;
}

static void print_head(const Comparison *comparison, const ComparisonOptions *options) {
    const Measure *total = &comparison->measures[MEASURE_TOTAL];
    g_autofree char *growth = total->means[BEFORE] > 0 || total->means[AFTER] <= 0
                                  ? g_strdup_printf("%+.1f%%", measure_growth(total))
                                  : g_strdup("all new");
    print_line(STYLE_HEADING, "%s -> %s: %s (%s) of %s; noise %.1f%%",
               spell_mean(total->means[BEFORE], total->unit).text,
               spell_mean(total->means[AFTER], total->unit).text,
               spell_difference(total->means, total->unit).text, growth,
               or_empty(comparison->event->name), measure_noise(total));
    for (int side = 0; side < SIDE_COUNT; side++) {
        const Source *source = comparison->sides[side].sources;
        uint64_t start = source_date(source);
        g_autofree char *name = comparison_side_name(comparison, side);
        g_autofree char *note = g_strdup_printf("%s  %s", start ? spell_date(start).text : "",
                                                or_empty(source->recording->info.target));
        print_name((size_t)printf(side == BEFORE ? "before: " : "after:  "), name,
                   g_strstrip(note));
    }
    g_autoptr(GPtrArray) notes = comparison_notes(comparison, options);
    FOR_EACH (const char *, note, notes)
        print_line(g_str_has_prefix(note, "FAILED") ? STYLE_HOT : STYLE_PLAIN, "%s", note);
}

static const char *const measure_titles[MEASURE_COUNT] = {NULL, "allocated", "GC time",
                                                          "live data at a major GC"};

void comparison_add_figures(const Comparison *comparison, GPtrArray *notes) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "The noise is %.1f%%",
                    measure_noise(&comparison->measures[MEASURE_TOTAL]));
    for (MeasureKind kind = MEASURE_TOTAL + 1; kind < MEASURE_COUNT; kind++) {
        const Measure *measure = &comparison->measures[kind];
        if (measure->is_known)
            g_string_append_printf(line, "; %s %s → %s (%+.1f%%)", measure_titles[kind],
                                   spell_mean(measure->means[BEFORE], measure->unit).text,
                                   spell_mean(measure->means[AFTER], measure->unit).text,
                                   measure_growth(measure));
    }
    g_ptr_array_add(notes, g_strconcat(line->str, ".", NULL));
    span_changes_add_costs(comparison->spans, comparison->sides, SPANS_IN_NOTES);
    for (guint i = 0; i < MIN(comparison->spans->len, SPANS_IN_NOTES); i++) {
        const SpanChange *span = &g_array_index(comparison->spans, SpanChange, i);
        WeightUnit unit = comparison->event->unit;
        notes_add(notes, "Span %s: %s per span %s → %s; p99 %s → %s.", span->label,
                  or_empty(comparison->event->name), spell_mean(span->costs[BEFORE], unit).text,
                  spell_mean(span->costs[AFTER], unit).text,
                  spell_mean(span->p99[BEFORE], UNIT_NANOSECONDS).text,
                  spell_mean(span->p99[AFTER], UNIT_NANOSECONDS).text);
    }
}

static void print_measures(const Comparison *comparison) {
    size_t printed = 0;
    for (MeasureKind kind = MEASURE_TOTAL + 1; kind < MEASURE_COUNT; kind++) {
        const Measure *measure = &comparison->measures[kind];
        if (!measure->is_known)
            continue;
        if (printed++ == 0)
            print_heading("%10s %9s %9s %7s  %s", "change", "before", "after", "noise",
                          "the runtime's figures");
        printf("%+9.1f%% %9s %9s %6.1f%%  %s\n", measure_growth(measure),
               spell_mean(measure->means[BEFORE], measure->unit).text,
               spell_mean(measure->means[AFTER], measure->unit).text, measure_noise(measure),
               measure_titles[kind]);
    }
}

static void print_spans(const Comparison *comparison, size_t limit) {
    GArray *spans = comparison->spans;
    span_changes_add_costs(spans, comparison->sides, limit);
    g_autofree char *cost = g_strdup_printf("%s per span", or_empty(comparison->event->name));
    if (spans->len > 0)
        print_heading("%18s %18s %18s  span", "count", cost, "p99");
    for (guint i = 0; i < MIN(spans->len, limit); i++) {
        const SpanChange *span = &g_array_index(spans, SpanChange, i);
        const double *const columns[] = {span->counts, span->costs, span->p99};
        const WeightUnit units[] = {UNIT_EVENTS, comparison->event->unit, UNIT_NANOSECONDS};
        size_t used = 0;
        for (size_t j = 0; j < G_N_ELEMENTS(columns); j++)
            used += (size_t)printf("%7s -> %7s ", spell_mean(columns[j][BEFORE], units[j]).text,
                                   spell_mean(columns[j][AFTER], units[j]).text);
        print_name(used + (size_t)printf(" "), span->label, NULL);
    }
}

static double size_of(const Change *change) {
    return fabs(change->self[AFTER] - change->self[BEFORE]);
}

static bool may_be_noise(const Comparison *comparison, const Change *change) {
    double grains[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++)
        grains[side] =
            (double)source_grain(comparison->sides[side].sources) * comparison->scales[side];
    return size_of(change) < noise_of_sampling(change->self, grains);
}

static int compare_sizes(const void *left, const void *right) {
    int order = COMPARE(size_of(right), size_of(left));
    return order ? order : strcmp(((const Change *)left)->name, ((const Change *)right)->name);
}

// `sums` are those of all the changes' self weights.
static void print_change(const Comparison *comparison, const Change *change, const double *sums) {
    WeightUnit unit = comparison->measures[MEASURE_TOTAL].unit;
    bool is_noise = may_be_noise(comparison, change);
    print_styled(is_noise                                     ? STYLE_FAINT
                 : change->self[AFTER] > change->self[BEFORE] ? STYLE_HOT
                                                              : STYLE_COOL,
                 "%10s", spell_difference(change->self, unit).text);
    int used =
        10 + printf(" %9s %9s %5.1f%% -> %5.1f%%    ", spell_mean(change->self[BEFORE], unit).text,
                    spell_mean(change->self[AFTER], unit).text,
                    percent_of(rounded(change->self[BEFORE]), rounded(sums[BEFORE])),
                    percent_of(rounded(change->self[AFTER]), rounded(sums[AFTER])));
    print_name((size_t)used, change->name, is_noise ? "may be noise" : NULL);
}

// Those that are more than noise, or else the others. Returns how many there are of them.
static size_t print_changes(const Comparison *comparison, const GArray *changes, bool of_noise,
                            size_t limit) {
    g_autofree char *title = g_strconcat("self ", unit_title(comparison->event->unit), NULL);
    double sums[SIDE_COUNT] = {0};
    FOR_EACH_ELEMENT (const Change, change, changes) {
        sums[BEFORE] += change->self[BEFORE];
        sums[AFTER] += change->self[AFTER];
    }
    size_t count = 0;
    FOR_EACH_ELEMENT (const Change, change, changes) {
        if (size_of(change) <= 0 || may_be_noise(comparison, change) != of_noise ||
            count++ >= limit)
            continue;
        if (count == 1)
            print_heading("%10s %9s %9s %16s    %s", title, "before", "after", "self",
                          of_noise ? "within the noise" : "grew or shrank, most first");
        print_change(comparison, change, sums);
    }
    if (count > limit)
        print_line(STYLE_FAINT, "and %s more, which -n lists", spell_count(count - limit).text);
    return count;
}

void comparison_print_text(const Comparison *comparison, const ComparisonOptions *options) {
    size_t limit = options->limit ? options->limit : USUAL_ROWS;
    print_head(comparison, options);
    g_autoptr(GArray) changes =
        comparison_changes(comparison, options->key, true, comparison->scales);
    g_array_sort(changes, compare_sizes);
    size_t real = print_changes(comparison, changes, false, limit);
    if (real == 0)
        print_heading(changes->len && size_of(&g_array_index(changes, Change, 0)) > 0
                          ? "No row changed by more than the noise."
                          : "Nothing changed.");
    print_measures(comparison);
    print_spans(comparison, limit);
    print_changes(comparison, changes, true, options->limit ? options->limit : NOISY_ROWS);
}
