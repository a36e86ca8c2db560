// The lanes of the capabilities and the collector's pauses, for the page. It fills the lanes
// itself, from the samples that are chosen.
#include "export/page/analyses.h"

#include "analysis/runtime/pauses.h"
#include "profile/amounts.h"

#define MOST_LANES 256
// A pause takes about 20 bytes of the page.
#define MOST_PAUSES 50000

typedef struct {
    uint32_t process_id;
    uint32_t capability;
    uint32_t pid;
} Lane;

uint32_t page_lane_of(const PageAnalyses *analyses, const Sample *sample) {
    if (sample->event != analyses->lane_event || sample->capability == NO_CAPABILITY ||
        sample->activity == ACTIVITY_WAITING)
        return NO_LANE;
    GArray *lanes = analyses->lanes;
    for (guint i = 0; i < lanes->len; i++) {
        const Lane *lane = &g_array_index(lanes, Lane, i);
        if (lane->capability == sample->capability && lane->process_id == sample->process->id)
            return i + 1;
    }
    Lane lane = {sample->process->id, sample->capability, sample->process->pid};
    return lanes->len < MOST_LANES ? g_array_append_val(lanes, lane)->len : NO_LANE;
}

GArray *page_lanes_create(void) {
    return ARRAY_OF(Lane, NULL);
}

static int compare_longest_first(const void *left, const void *right) {
    const GcPause *a = left;
    const GcPause *b = right;
    return COMPARE(b->end - b->start, a->end - a->start);
}

static GArray *selected_pauses(const Source *source) {
    GArray *pauses = ARRAY_OF(GcPause, NULL);
    const GArray *all = recording_pauses(source->recording);
    FOR_EACH_ELEMENT (const GcPause, pause, all) {
        if (selector_holds(source->selector, pause->start, pause->process))
            g_array_append_vals(pauses, pause, 1);
    }
    g_array_sort(pauses, compare_longest_first);
    return pauses;
}

static json_t *pauses_json(PageAnalyses *analyses, const GArray *pauses) {
    json_t *list = json_array();
    for (guint i = 0; i < MIN(pauses->len, MOST_PAUSES); i++) {
        const GcPause *pause = &g_array_index(pauses, GcPause, i);
        json_add(list, "[o o o o]", page_time(pause->start), json_count(pause->end - pause->start),
                 pause->generation == UNKNOWN_GENERATION ? json_null()
                                                         : json_count(pause->generation),
                 json_count(pause->waiting));
    }
    if (pauses->len > MOST_PAUSES)
        notes_add(analyses->notices,
                  "Of %s pauses, the timeline of capabilities has the %s longest.",
                  spell_count(pauses->len).text, spell_count(MOST_PAUSES).text);
    return list;
}

void page_add_capabilities(PageAnalyses *analyses, const Source *source) {
    g_autoptr(GArray) pauses = selected_pauses(source);
    if (analyses->lanes->len == 0 && pauses->len == 0)
        return;
    json_t *lanes = json_array();
    FOR_EACH_ELEMENT (const Lane, lane, analyses->lanes)
        json_add(lanes, "[o o]", json_count(lane->pid), json_count(lane->capability));
    g_autofree char *estimates = pauses_gaps_note(source);
    g_auto(PauseSummary) summary = {0};
    json_t *figures = pauses_summarise(source, &summary) ? json_lengths(&summary.all) : json_null();
    json_add(analyses->description, "{s{so so so so so sb}}", "capabilities", "estimates",
             json_text(estimates), "pauseFigures", figures, "event",
             json_count(analyses->lane_event), "lanes", lanes, "pauses",
             pauses_json(analyses, pauses), "hasEveryPause",
             !estimates && pauses->len <= MOST_PAUSES);
}
