#include "analysis/probe_gaps.h"

#include "profile/amounts.h"
#include "profile/probe_frames.h"
#include "profile/runtime_totals.h"

#include <math.h>

#define SMALLEST_ERROR_PERCENT 5
#define FEWEST_GAPS 5

// Each gap's estimate rests on one brief look at the program. Gaps next to each other mostly have
// the same true rate, so the difference between their estimates measures the part that is chance.
typedef struct {
    uint64_t count;
    uint64_t length;
    uint64_t rough_length;
    double missed;
    double variance;
    double last_rate;
    const SampledProcess *last_process;
} Gaps;

static void add_gap(Gaps *gaps, const MetricSet *set, uint64_t length) {
    double missed = (double)metric_set_value(set, METRIC_MISSED);
    double difference = missed - gaps->last_rate * (double)length;
    if (gaps->count++ > 0 && set->process == gaps->last_process)
        gaps->variance += difference * difference / 2;
    gaps->length += length;
    gaps->rough_length += metric_set_find(set, METRIC_IS_ROUGH) ? length : 0;
    gaps->missed += missed;
    gaps->last_rate = missed / (double)length;
    gaps->last_process = set->process;
}

static bool is_selected(const Selector *selector, const MetricSet *set, uint64_t length) {
    uint64_t from = selector_selection(selector)->from;
    return selector_holds_process(selector, set->process) &&
           (selector_holds_time(selector, set->time) ||
            selector_holds_time(selector, set->time + length) ||
            (set->time < from && set->time + length > from));
}

static char *describe_error(const Gaps *gaps) {
    if (2 * gaps->rough_length > gaps->length)
        return g_strdup(" It was hit too often to be timed well, so they may be several times too "
                        "high or too low.");
    if (gaps->count < FEWEST_GAPS)
        return g_strdup(" They rest on very few looks, and may be far off.");
    double percent = gaps->missed > 0 ? 100 * 2 * sqrt(gaps->variance) / gaps->missed : 0;
    return percent < SMALLEST_ERROR_PERCENT
               ? NULL
               : g_strdup_printf(" By chance alone they may be off by %.0f%%.", percent);
}

char *probe_estimate_note(const Source *source) {
    const GArray *sets = source->recording->metrics;
    Gaps gaps = {0};
    for (guint i = 0; source->recording->info.event_count > 0 && i < sets->len; i++) {
        const MetricSet *set = &g_array_index(sets, MetricSet, i);
        uint64_t length = recording_gap_length(set, or_empty(source_event(source)->name));
        if (length > 0 && is_selected(source->selector, set, length))
            add_gap(&gaps, set, length);
    }
    if (gaps.count == 0)
        return NULL;
    g_autofree char *error = describe_error(&gaps);
    return g_strdup_printf("These are estimates: to keep its budget, the probe was off for %s.%s "
                           "For exact counts, record with --probe-budget 100.",
                           spell_time(gaps.length).text, or_empty(error));
}
