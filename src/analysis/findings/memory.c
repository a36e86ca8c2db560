// Findings about memory that grows, from the figures that every recording has.
#include "analysis/findings/evidence.h"

#include "analysis/query/trend.h"
#include "base/clock.h"
#include "profile/amounts.h"

#define LEAST_GROWTH (16 * MIB)
// Any program's memory grows for a moment.
#define LEAST_GROWTH_TIME (1500 * MILLISECOND)
#define LONG_GROWTH_TIME (30 * SECOND)

static const RuntimeFigures *figures_at(const Evidence *evidence, guint index) {
    return &g_array_index(evidence->figures, RuntimeFigures, index);
}

static bool is_lasting(Trend trend) {
    return trend.is_steady && trend.growth >= LEAST_GROWTH &&
           trend.last.time - trend.first.time >= LEAST_GROWTH_TIME;
}

// The runtime measures live data only at major collections, and those grow rarer as the heap grows.
// Between them, data that survives shows as bytes that minor collections copy. A major collection
// copies all the live data, which is taken away here.
static Trend trend_of_survivors(const Evidence *evidence) {
    g_autoptr(GArray) readings = readings_create();
    uint64_t sum = 0;
    for (guint i = 1; i < evidence->figures->len; i++) {
        const RuntimeFigures *now = figures_at(evidence, i);
        RuntimeTotals step = runtime_totals_between(figures_at(evidence, i - 1), now);
        uint64_t copied = step.values[FIGURE_COPIED_BYTES];
        sum += copied - MIN(runtime_major_collections(&step) * figures_live_bytes(now), copied);
        readings_add(readings, now->time, sum);
    }
    return trend_of(readings);
}

// Large objects are never copied, so a leak of those shows only as a heap that is still growing.
static bool heap_still_grows(const Evidence *evidence, Trend live) {
    const RuntimeFigures *last = figures_at(evidence, evidence->figures->len - 1);
    const RuntimeFigures *earlier = figures_at(evidence, evidence->figures->len * 3 / 4 - 1);
    double added =
        (double)last->values[FIGURE_HEAP_BYTES] - (double)earlier->values[FIGURE_HEAP_BYTES];
    return live.is_steady && last->time - live.first.time >= LEAST_GROWTH_TIME &&
           added >= 0.5 * (double)live.per_second * seconds_of(last->time - earlier->time);
}

// One for each look at the runtime that followed a major collection. After several, the figure for
// live data is their mean, while a new peak is that of the last.
static GArray *live_readings(const Evidence *evidence) {
    GArray *readings = readings_create();
    for (guint i = 1; i < evidence->figures->len; i++) {
        const RuntimeFigures *before = figures_at(evidence, i - 1);
        const RuntimeFigures *now = figures_at(evidence, i);
        if (now->values[FIGURE_PEAK_LIVE_BYTES] > before->values[FIGURE_PEAK_LIVE_BYTES])
            readings_add(readings, now->time, now->values[FIGURE_PEAK_LIVE_BYTES]);
        else if (figures_live_bytes(now) != figures_live_bytes(before))
            readings_add(readings, now->time, figures_live_bytes(now));
    }
    return readings;
}

// Data that is leaked is copied twice on its way to the old generation, and never dies. In a
// program that is at work on its input most survivors do die later, and its heap stops growing
// within seconds. So a short recording shows a leak only if much of what survives stays.
static bool looks_like_a_leak(const Evidence *evidence, Trend live) {
    Trend survivors = trend_of_survivors(evidence);
    return (is_lasting(survivors) || heap_still_grows(evidence, live)) &&
           (live.per_second >= survivors.per_second / 3 ||
            (live.is_steady && live.last.time - live.first.time >= LONG_GROWTH_TIME));
}

// A recording without the settings is from a release that did not note exits either.
static bool find_leak_in_figures(const Evidence *evidence, Trend *out) {
    g_autoptr(GArray) readings = live_readings(evidence);
    Trend trend = *out = trend_of(readings);
    // Major collections are rare in a large heap, and a server's work comes in bursts. So for a
    // program that runs on, it is enough that each found more than the one before.
    bool keeps_rising = !evidence->has_exited &&
                        trend.last.time - trend.first.time >= LEAST_GROWTH_TIME &&
                        readings_always_rise(readings, 1);
    return evidence->settings && trend.growth >= LEAST_GROWTH &&
           trend.growth >= trend.first.value / 2 && (trend.is_steady || keeps_rising) &&
           looks_like_a_leak(evidence, trend);
}

// A compiler's heap grows as steadily as a leak does, but the program then ends. So without a
// census to say what the data is, growth is a finding only in a program that runs on.
static void report_growth(const Evidence *evidence, Trend trend) {
    g_autofree char *how = evidence_how_to_record(
        evidence, evidence->has_exited ? "heap --heap-interval 300ms" : "heap");
    if (evidence->has_exited) {
        if (evidence->doubts)
            notes_add(evidence->doubts,
                      "The live data of %s grew to %s before it ended. If it "
                      "should not need that much, %s shows who holds it.",
                      or_empty(evidence->process->name), spell_bytes(trend.last.value).text, how);
        return;
    }
    evidence_add_finding(
        evidence, "heap-growth", fraction_of(trend.growth, trend.last.value),
        g_strdup_printf(
            "Live data grows steadily, by %s a second: from %s to %s in %s. Unless the program "
            "is still loading its input, that is a leak.",
            spell_bytes(trend.per_second).text, spell_bytes(trend.first.value).text,
            spell_bytes(trend.last.value).text,
            spell_time(trend.last.time - trend.first.time).text),
        g_strdup_printf("%s shows what grows and who holds it.", how));
}

// The runtime keeps freed heap resident for a while, so its peak is what is taken away.
static void find_foreign_growth(const Evidence *evidence) {
    g_autoptr(GArray) readings = readings_create();
    uint64_t resident = 0;
    for (guint i = 0; i < evidence->figures->len; i++) {
        const uint64_t *values = figures_at(evidence, i)->values;
        if (values[FIGURE_RESIDENT_BYTES] == 0 ||
            (values[FIGURE_PEAK_HEAP_BYTES] == 0 &&
             values[FIGURE_ALLOCATED_BYTES] > LEAST_GROWTH / 2))
            continue;
        resident = values[FIGURE_RESIDENT_BYTES];
        readings_add(readings, figures_at(evidence, i)->time,
                     resident - MIN(values[FIGURE_PEAK_HEAP_BYTES], resident));
    }
    Trend trend = trend_of(readings);
    if (!is_lasting(trend) || trend.growth < 2 * LEAST_GROWTH || trend.growth < resident / 4)
        return;
    g_autofree char *how = evidence_how_to_record(evidence, "page-faults");
    evidence_add_finding(
        evidence, "foreign-memory", fraction_of(trend.growth, resident),
        g_strdup_printf(
            "Memory outside the Haskell heap grows steadily, by %s a second: from %s to %s in %s. "
            "It is C's memory or a mapped file, which no heap profile shows.",
            spell_bytes(trend.per_second).text, spell_bytes(trend.first.value).text,
            spell_bytes(trend.last.value).text,
            spell_time(trend.last.time - trend.first.time).text),
        g_strdup_printf(
            "Look for a malloc with no free, or a ForeignPtr with no finalizer. %s shows the "
            "code that first touches new memory.",
            how));
}

void find_memory_trouble(const Evidence *evidence) {
    Trend live;
    bool grows = find_leak_in_figures(evidence, &live);
    if (!find_in_censuses(evidence, grows) && grows)
        report_growth(evidence, live);
    find_foreign_growth(evidence);
}
