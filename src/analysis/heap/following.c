#include "analysis/heap/following.h"

#include "profile/amounts.h"

#include <math.h>

// With this many, two standard errors are a tenth.
#define ENOUGH_SAMPLES 400

static void note_thinning(const Source *source, const char *name, GPtrArray *notes) {
    g_autoptr(GArray) sets = source_metrics(source, TOPIC_FOLLOWING_THINNED);
    uint64_t one_in = 0;
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        const Metric *metric = metric_set_find(set, name);
        one_in = MAX(one_in, metric ? metric->value : 0);
    }
    if (one_in > 1)
        notes_add(notes,
                  "These bytes are estimates: so many objects were alive at once that only one in "
                  "%s could be followed. A stack with fewer than about %s objects may be missing.",
                  spell_count(one_in).text, spell_count(3 * MIN(one_in, UINT32_MAX)).text);
}

void following_add_notes(const Source *source, const SampleCounts *counts, GPtrArray *notes) {
    if (!source_traits(source)->follows_objects)
        return;
    const char *name = or_empty(source_event(source)->name);
    g_autoptr(GArray) ends = source_metrics(source, TOPIC_FOLLOWING_ENDED);
    FOR_EACH_ELEMENT (const MetricSet, set, ends) {
        const Metric *end = metric_set_find(set, name);
        if (end)
            notes_add(notes, "There is no census of process %u after %s, since %s.",
                      set->process->pid, spell_time(set->time).text, or_empty(end->text));
    }
    note_thinning(source, name, notes);
    if (counts->kept == 0 || counts->things >= ENOUGH_SAMPLES ||
        event_argument(source_event(source)))
        return;
    if (counts->things < 16)
        notes_add(notes,
                  "This rests on only %s live sample%s, so it shows little. Record for longer or "
                  "with a higher -F, or follow one kind of object with -e live:NAME.",
                  spell_count(counts->things).text, plural(counts->things));
    else
        notes_add(notes,
                  "This rests on %s live samples, so the total may be off by %.0f%%, and a part of "
                  "it by more. Record for longer or with a higher -F, or follow one kind of object "
                  "with -e live:NAME.",
                  spell_count(counts->things).text, 200 / sqrt((double)counts->things));
}

bool following_has_ended(const Source *source) {
    g_autoptr(GArray) ends = source_metrics(source, TOPIC_FOLLOWING_ENDED);
    return ends->len > 0;
}
