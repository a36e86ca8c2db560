#include "analysis/query/probe_gaps.h"

#include "profile/probe_frames.h"

#include <math.h>

ProbeGaps probe_gaps_of(const Source *source, const char *probe) {
    ProbeGaps gaps = {0};
    g_autoptr(GArray) stretches = g_array_new(false, false, sizeof(Interval));
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics) {
        uint64_t length = recording_gap_length(set, or_empty(probe));
        Interval stretch = {set->time, set->time + MIN(length, UINT64_MAX - set->time)};
        if (length == 0 || !selector_holds_process(source->selector, set->process) ||
            selector_duration(source->selector, stretch.end) ==
                selector_duration(source->selector, stretch.start))
            continue;
        Text what = metric_set_find(set, probe)->text;
        gaps.what = stretches->len == 0 || g_strcmp0(what, gaps.what) == 0 ? what : NULL;
        gaps.is_filled |= metric_set_find(set, METRIC_MISSED) != NULL;
        g_array_append_val(stretches, stretch);
    }
    // Several processes, or two groups of points, may be off at the same time.
    g_array_sort(stretches, compare_leading_key);
    uint64_t reached = 0;
    FOR_EACH_ELEMENT (const Interval, stretch, stretches) {
        uint64_t start = MAX(stretch->start, reached);
        reached = MAX(stretch->end, reached);
        gaps.length += selector_duration(source->selector, reached) -
                       selector_duration(source->selector, start);
    }
    gaps.armed_percent = MAX(100 - percent_of(gaps.length, source_duration(source)), 0);
    return gaps;
}

// The allocation sampler's probes only tell its kinds of object apart.
static bool has_exact_total(const Source *source) {
    return source_traits(source)->total == TOTAL_BYTES;
}

bool source_is_lower_bound(const Source *source) {
    ProbeGaps gaps = probe_gaps_of(source, source_event(source)->name);
    return gaps.length > 0 && !gaps.is_filled && !has_exact_total(source);
}

// Never 100, since it was off.
static double rounded_down(const ProbeGaps *gaps) {
    return MIN(floor(10 * gaps->armed_percent) / 10, 99.9);
}

char *probe_gaps_note(const Source *source) {
    ProbeGaps gaps = probe_gaps_of(source, source_event(source)->name);
    if (gaps.length == 0)
        return NULL;
    if (has_exact_total(source))
        return g_strdup_printf("The total is exact. How much of it is in large, pinned and small "
                               "arrays is estimated, since collections were so many that they were "
                               "counted only %.1f%% of the time; raise --probe-budget.",
                               rounded_down(&gaps));
    if (gaps.is_filled)
        return g_strdup_printf("These are rough estimates: the probe was armed only %.1f%% of the "
                               "time. For exact counts, record with --probe-budget 100.",
                               rounded_down(&gaps));
    return g_strdup_printf(
        "There were at least this many: the probe%s%s was armed only %.1f%% of the "
        "time. For exact counts, start the program directly and record with "
        "--probe-budget 100.",
        gaps.what ? " for " : "", or_empty(gaps.what), rounded_down(&gaps));
}

char *marker_gaps_note(const Source *source) {
    ProbeGaps gaps = probe_gaps_of(source, EVENT_MARKERS);
    return gaps.length == 0
               ? NULL
               : g_strdup_printf("Some markers are missing: the probe%s%s was armed only %.1f%% "
                                 "of the time. Raise --probe-budget, or run the program with +RTS "
                                 "-l and add --eventlog FILE.",
                                 gaps.what ? " for " : "", or_empty(gaps.what),
                                 rounded_down(&gaps));
}
