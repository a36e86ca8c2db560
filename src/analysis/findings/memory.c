// Findings about live data that grows, from the figures that every recording has.
#include "analysis/findings/evidence.h"

#include "base/clock.h"
#include "profile/amounts.h"

#define LEAST_GROWTH (16 * MIB)
// Any program's memory grows for a moment.
#define LEAST_GROWTH_TIME (1500 * MILLISECOND)
#define LONG_GROWTH_TIME (30 * SECOND)

static const RuntimeFigures *figures_at(const Evidence *evidence, guint index) {
    return &g_array_index(evidence->figures, RuntimeFigures, index);
}

// The runtime measures live data only at major collections, and those grow rarer as the heap grows.
// Between them, data that survives shows as bytes that minor collections copy. A major collection
// copies all the live data, which is taken away here.
static Growth growth_of_survivors(const Evidence *evidence, uint64_t since) {
    g_autoptr(GArray) readings = readings_create();
    uint64_t sum = 0;
    for (guint i = 1; i < evidence->figures->len; i++) {
        const RuntimeFigures *now = figures_at(evidence, i);
        if (now->time < since)
            continue;
        RuntimeTotals step = runtime_totals_between(figures_at(evidence, i - 1), now);
        uint64_t copied = step.values[FIGURE_COPIED_BYTES];
        sum += copied - MIN(runtime_major_collections(&step) * figures_live_bytes(now), copied);
        readings_add(readings, now->time, sum);
    }
    return growth_of(readings);
}

// Large objects are never copied, so a leak of those shows only as a heap that is still growing.
static bool heap_still_grows(const Evidence *evidence, Growth live) {
    const RuntimeFigures *last = figures_at(evidence, evidence->figures->len - 1);
    const RuntimeFigures *earlier = figures_at(evidence, evidence->figures->len * 3 / 4 - 1);
    double added =
        (double)last->values[FIGURE_HEAP_BYTES] - (double)earlier->values[FIGURE_HEAP_BYTES];
    return live.is_growing && last->time - live.start.time >= LEAST_GROWTH_TIME &&
           added >=
               0.5 * live.per_second * seconds_of(last->time - MAX(earlier->time, live.start.time));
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
static bool looks_like_a_leak(const Evidence *evidence, Growth live) {
    Growth survivors = growth_of_survivors(evidence, live.start.time);
    bool go_on = survivors.is_growing && growth_rise(survivors) >= LEAST_GROWTH &&
                 growth_duration(survivors) >= LEAST_GROWTH_TIME;
    return (go_on || heap_still_grows(evidence, live)) &&
           (live.per_second >= survivors.per_second / 3 ||
            (live.is_growing && growth_duration(live) >= LONG_GROWTH_TIME));
}

// A program that keeps nothing has no major collections, so the reading from which growth starts
// may be far older than the growth. That cannot have got far while the heap kept its size.
static Growth started_with_heap(const Evidence *evidence, Growth live) {
    uint64_t heap = 0;
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, evidence->figures) {
        if (figures->time <= live.start.time)
            heap = figures->values[FIGURE_HEAP_BYTES];
        else if (figures->values[FIGURE_HEAP_BYTES] > heap + heap / 2 ||
                 figures_live_bytes(figures) > live.start.value)
            break;
        else
            live.start.time = figures->time;
    }
    live.per_second = (double)growth_rise(live) / seconds_of(MAX(growth_duration(live), 1));
    return live;
}

// A recording without the settings is from a release that did not note exits either.
static bool find_leak_in_figures(const Evidence *evidence, Growth *out) {
    g_autoptr(GArray) readings = live_readings(evidence);
    Growth live = growth_of(readings);
    live = *out = live.is_growing ? started_with_heap(evidence, live) : live;
    // Major collections are rare in a large heap. So for a program that runs on, it is enough that
    // each found more than the one before.
    bool keeps_rising = !evidence->has_finished && growth_duration(live) >= LEAST_GROWTH_TIME &&
                        readings_always_rise(readings, 1);
    return evidence->settings && growth_rise(live) >= MAX(LEAST_GROWTH, live.start.value / 2) &&
           (live.is_growing || keeps_rising) && looks_like_a_leak(evidence, live);
}

// A compiler's heap grows as steadily as a leak does, but the program then finishes. So without a
// census to say what the data is, growth is a finding only in a program that does not.
static void report_growth(const Evidence *evidence, Growth live, bool is_like_leak) {
    g_autofree char *how = evidence_how_to_record(
        evidence, evidence->has_exited ? "heap --heap-interval 300ms" : "heap");
    if (evidence->has_finished || !is_like_leak) {
        evidence_add_doubt(evidence,
                           "The live data of %s grew to %s%s. If it should not need that much, %s "
                           "shows who holds it.",
                           or_empty(evidence->process->name), spell_bytes(live.end.value).text,
                           evidence->has_exited ? " before it ended" : "", how);
        return;
    }
    g_autofree char *growth = describe_growth(live, UNIT_BYTES);
    evidence_add_finding(evidence, "heap-growth", fraction_of(growth_rise(live), live.end.value),
                         g_strdup_printf("Live data grows steadily, %s. Unless the program is "
                                         "still loading its input, that is a leak.",
                                         growth),
                         g_strdup_printf("%s shows what grows and who holds it.", how));
}

void find_memory_trouble(const Evidence *evidence) {
    Growth live;
    bool grows = find_leak_in_figures(evidence, &live);
    if (!find_in_censuses(evidence, grows) &&
        (grows || (live.is_growing && growth_rise(live) >= LEAST_GROWTH)))
        report_growth(evidence, live, grows);
}
