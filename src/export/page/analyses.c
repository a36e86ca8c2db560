#include "export/page/analyses.h"

#include "analysis/findings/findings.h"
#include "analysis/runtime/endings.h"
#include "export/page/sections.h"
#include "profile/amounts.h"

#define MOST_MARKERS 2000
// With more markers than this, the starts and stops of spans would drown the others.
#define FEW_MARKERS 100
#define MARKER_COLUMNS 200

static bool is_shown(const Source *source, const Marker *marker) {
    const char *text = or_empty(marker->text);
    bool is_of_span = g_str_has_prefix(text, "START ") || g_str_has_prefix(text, "STOP ");
    return selector_holds(source->selector, marker->time, marker->process) &&
           (!is_of_span || marker_log_count(source->recording->markers) <= FEW_MARKERS);
}

static void add_markers(PageAnalyses *analyses, const Source *source) {
    uint64_t count = 0;
    FOR_EACH_MARKER (marker, source->recording->markers)
        count += is_shown(source, marker);
    uint64_t stride = MAX((count + MOST_MARKERS - 1) / MOST_MARKERS, 1);
    uint64_t seen = 0;
    json_t *list = json_array();
    FOR_EACH_MARKER (marker, source->recording->markers) {
        if (!is_shown(source, marker) || seen++ % stride != 0)
            continue;
        g_autofree char *text = text_fitted(or_empty(marker->text), MARKER_COLUMNS);
        json_add(list, "[o o]", page_time(marker->time), json_text(text));
    }
    if (stride > 1)
        notes_add(analyses->notices, "Of %s markers, one in %s is shown.", spell_count(count).text,
                  spell_count(stride).text);
    json_object_set_new(analyses->description, "markers", list);
}

static void append_words(GString *line, const char *option, const GPtrArray *words) {
    for (guint i = 0; words && i < words->len; i++)
        g_string_append_printf(line, " %s %s", option, (const char *)words->pdata[i]);
}

// Whoever is given the page cannot otherwise know that it is only a part of the recording.
static void note_selection(GPtrArray *notices, const Source *source) {
    const Selection *selection = selector_selection(source->selector);
    Amount from = spell_time(selection->from), to = spell_time(selection->to);
    Amount slower_than = spell_time(source->slower_than);
    const char *const options[][2] = {
        {"--from", selection->from ? from.text : NULL},
        {"--to", selection->to ? to.text : NULL},
        {"--start", selection->start_marker},
        {"--end", selection->end_marker},
        {"--span", source->span},
        {"--slower-than", source->slower_than ? slower_than.text : NULL},
        {"--focus", selection->focus},
        {"--hide", selection->hide}};
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (options[i][1])
            g_string_append_printf(line, " %s %s", options[i][0], options[i][1]);
    }
    append_words(line, "--thread", selection->threads);
    append_words(line, "--pid", source->programs ? NULL : selection->processes);
    append_words(line, "--only", selection->only);
    if (line->len > 0)
        notes_add(notices, "This page shows a part of the recording: it was exported with%s.",
                  line->str);
    append_words(g_string_truncate(line, 0), "--pid", source->programs);
    if (line->len > 0)
        notes_add(notices, "This page leaves out the build tools, as if exported with%s.",
                  line->str);
}

static json_t *endings_json(const Source *source) {
    g_autoptr(GArray) endings = endings_of(source);
    json_t *list = json_array();
    FOR_EACH_ELEMENT (const Ending, ending, endings) {
        g_autofree char *text = ending_describe(ending);
        json_add(list, "{so so so sb}", "process", json_count(ending->process->id), "time",
                 page_time(ending->time), "text", json_text(text), "isAbnormal",
                 ending_is_abnormal(ending));
    }
    return list;
}

static json_t *sections_json(const Source *source, const GPtrArray *doubts) {
    json_t *sections = json_array();
    json_t *advice = section_add(sections, "Worth checking", NULL);
    FOR_EACH (const char *, doubt, doubts)
        section_say(advice, "%s", doubt);
    sections_add_waiting(sections, source);
    sections_add_heaps(sections, source);
    sections_add_runtime(sections, source);
    return sections;
}

PageAnalyses page_analyse(const Source *source) {
    const Recording *recording = source->recording;
    Interval extent = source_extent(source);
    uint64_t date = source_date(source);
    g_autoptr(GPtrArray) doubts = notes_create();
    g_autoptr(GArray) findings = findings_of(source, doubts);
    PageAnalyses analyses = {
        json_pack("{so so so so so so so}", "target", json_text(or_empty(recording->info.target)),
                  "date", json_text(date ? spell_date(date).text : NULL), "start",
                  page_time(extent.start), "end", page_time(extent.end), "length",
                  json_count(source_duration(source)), "event", json_count(source->event),
                  "findings", json_findings(findings, true)),
        spans_of(source),
        ARRAY_OF(Span, NULL),
        notes_create(),
        profile_info_timeline_event(&recording->info),
        page_lanes_create(),
    };
    note_selection(analyses.notices, source);
    json_add(analyses.description, "{sb so so}", "seesOnlyHaskell", recording->sees_only_haskell,
             "endings", endings_json(source), "sections", sections_json(source, doubts));
    add_markers(&analyses, source);
    page_add_spans(&analyses, source);
    page_add_figures(&analyses, source);
    return analyses;
}

void page_analyses_clear(PageAnalyses *analyses) {
    g_clear_pointer(&analyses->description, json_decref);
    g_clear_pointer(&analyses->spans, spans_destroy);
    g_clear_pointer(&analyses->open_spans, g_array_unref);
    g_clear_pointer(&analyses->lanes, g_array_unref);
    g_clear_pointer(&analyses->notices, g_ptr_array_unref);
}
