#include "analysis/probe_gaps.h"

#include "profile/amounts.h"
#include "profile/probe_frames.h"

char *probe_estimate_note(const Source *source) {
    const GArray *sets = source->recording->metrics;
    uint64_t disarmed = 0;
    uint64_t rough = 0;
    for (guint i = 0; source->recording->info.event_count > 0 && i < sets->len; i++) {
        const MetricSet *set = &g_array_index(sets, MetricSet, i);
        uint64_t length = recording_gap_length(set, or_empty(source_event(source)->name));
        if (length == 0 || !selector_holds_process(source->selector, set->process) ||
            !(selector_holds_time(source->selector, set->time) ||
              selector_holds_time(source->selector, set->time + length) ||
              (set->time < selector_selection(source->selector)->from &&
               set->time + length > selector_selection(source->selector)->from)))
            continue;
        disarmed += length;
        rough += metric_set_find(set, METRIC_IS_ROUGH) ? length : 0;
    }
    if (disarmed == 0)
        return NULL;
    return g_strdup_printf("These are estimates: to keep its budget, the probe was off for %s.%s "
                           "For exact counts, record with --probe-budget 100.",
                           spell_time(disarmed).text,
                           2 * rough > disarmed
                               ? " It was hit too often to be timed well, so they may be several "
                                 "times too high or too low."
                               : "");
}
