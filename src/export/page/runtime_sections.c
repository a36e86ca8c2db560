// The runtime's pauses, totals and settings.
#include "export/page/sections.h"

#include "analysis/runtime/pauses.h"
#include "analysis/runtime/productivity.h"
#include "profile/amounts.h"
#include "profile/runtime_totals.h"

static void add_culprits(json_t *sections, const PauseSummary *summary) {
    json_t *section =
        section_add(sections, "Code that collections waited for", CELLS("waited", "longest"));
    FOR_EACH_ELEMENT (const PauseCulprit, culprit, summary->culprits) {
        g_autofree char *place = pauses_describe_culprit(summary, culprit);
        if (place)
            section_add_row(
                section, place,
                CELLS(spell_time(culprit->waiting).text, spell_time(culprit->longest).text), NULL,
                NULL);
    }
}

// A snapshot event has no such view, so the link names an event that has.
static json_t *link_to_lanes(const Source *source) {
    const ProfileInfo *info = &source->recording->info;
    for (uint32_t i = 0; i < info->event_count; i++) {
        if (!event_traits(&info->events[i])->is_snapshot)
            return json_pack("{ss so}", "view", "capabilities", "event",
                             json_text(or_empty(info->events[i].name)));
    }
    return NULL;
}

static void add_pauses(json_t *sections, const Source *source) {
    g_auto(PauseSummary) summary = {0};
    if (!pauses_summarise(source, &summary))
        return;
    json_t *section =
        section_add(sections, "Pauses", CELLS("count", "p50", "p99", "max", "in all"));
    section_add_lengths(section, "all collections", &summary.all, NULL,
                        summary.all.max > 0 ? link_to_lanes(source) : NULL);
    for (uint32_t i = 0; i < MAX_GENERATIONS; i++) {
        g_autofree char *name = g_strdup_printf("generation %u", i);
        if (summary.by_generation[i].count > 0)
            section_add_lengths(section, name, &summary.by_generation[i], NULL, NULL);
    }
    g_autofree char *waiting = pauses_describe_waiting(&summary);
    if (waiting)
        section_say(section, "%s", waiting);
    g_autofree char *gaps = pauses_gaps_note(source);
    if (gaps)
        section_say(section, "%s", gaps);
    add_culprits(sections, &summary);
}

static void add_totals(json_t *section, const Source *source) {
    RuntimeTotals totals = runtime_totals_sum(source->recording->figures, source->selector);
    for (uint32_t i = 0; totals.is_known && i < totals.generation_count; i++)
        section_add_figure(section, spell_count(totals.collections[i]).text, "of generation %u", i);
    Productivity productivity = productivity_of(source);
    if (!totals.is_known || !productivity.is_known || source->recording->sees_only_haskell)
        return;
    section_add_figure(section, spell_time(productivity.gc_time).text, "GC time");
    if (productivity.stalled_time)
        section_add_figure(section, spell_time(productivity.stalled_time).text,
                           "waiting for threads to stop");
}

void sections_add_runtime(json_t *sections, const Source *source) {
    // The runtime counts for a whole process, so its figures do not fit a part of one.
    if (!selector_picks_stacks(source->selector)) {
        add_pauses(sections, source);
        add_totals(section_add(sections, "Collections", NULL), source);
    }
    json_t *settings = section_add(sections, "The runtime's settings", NULL);
    const Recording *recording = source->recording;
    if (recording_process_count(recording) <= 1 && recording->main_process.runtime)
        section_add_figure(settings, recording->main_process.runtime, "runtime");
    section_add_metrics(settings, source_latest_metrics(source, "settings"), true);
    const MetricSet *sparks = source_latest_metrics(source, "sparks");
    if (sparks && metric_set_sum(sparks) > 0)
        section_add_metrics(section_add(sections, "Sparks since the program began", NULL), sparks,
                            true);
}
