// The timeline of capabilities, for the page.
#include "export/page/analyses.h"

#include "analysis/query/timeline.h"
#include "analysis/runtime/pauses.h"
#include "profile/amounts.h"

// A cell takes about 14 bytes of the page, and a pause 20.
#define MOST_CELLS 100000
#define MOST_STEPS 10000
#define MOST_PAUSES 50000

static json_t *lane_json(const Timeline *timeline, const TimelineLane *lane, bool names_process) {
    json_t *cells = json_array();
    for (size_t i = 0; i < timeline->step_count; i++) {
        for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
            double percent = percent_of(lane->cells[i].by_activity[activity], timeline->step);
            json_array_append_new(cells, json_count((uint64_t)(10 * percent + 0.5)));
        }
    }
    g_autofree char *name =
        names_process ? g_strdup_printf("%u: cap %u", lane->process->pid, lane->capability)
                      : g_strdup_printf("capability %u", lane->capability);
    return json_pack("{ss so}", "name", name, "cells", cells);
}

static int compare_longest_first(const void *left, const void *right) {
    const GcPause *a = left;
    const GcPause *b = right;
    return COMPARE(b->end - b->start, a->end - a->start);
}

static json_t *pauses_json(PageAnalyses *analyses, GArray *pauses) {
    g_array_sort(pauses, compare_longest_first);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(pauses->len, MOST_PAUSES); i++) {
        const GcPause *pause = &g_array_index(pauses, GcPause, i);
        json_add(list, "[o o o o]", page_time(pause->start), json_count(pause->end - pause->start),
                 json_count(pause->generation), json_count(pause->waiting));
    }
    if (pauses->len > MOST_PAUSES)
        notes_add(analyses->notices,
                  "Of %s pauses, the timeline of capabilities has the %s longest.",
                  spell_count(pauses->len).text, spell_count(MOST_PAUSES).text);
    return list;
}

void page_add_capabilities(PageAnalyses *analyses, const Source *source) {
    g_autoptr(Timeline) timeline = timeline_create(source, MOST_STEPS);
    guint count = timeline->lanes->len;
    if (count * timeline->step_count > MOST_CELLS) {
        timeline_destroy(timeline);
        timeline = timeline_create(source, MOST_CELLS / count);
    }
    if (count == 0 && timeline->pauses->len == 0)
        return;
    const TimelineLane *lanes = (const TimelineLane *)timeline->lanes->data;
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(
            list, lane_json(timeline, &lanes[i], lanes[0].process != lanes[count - 1].process));
    g_autofree char *estimates = pauses_gaps_note(source);
    g_auto(PauseSummary) summary = {0};
    json_t *figures = pauses_summarise(source, &summary) ? json_lengths(&summary.all) : json_null();
    json_object_set_new(analyses->description, "capabilities",
                        json_pack("{so so so sf so so}", "estimates", json_text(estimates),
                                  "pauseFigures", figures, "start", page_time(timeline->start),
                                  "step", (double)timeline->step / (double)MICROSECOND, "lanes",
                                  list, "pauses", pauses_json(analyses, timeline->pauses)));
}
