#include "export/page/analyses.h"

#include "analysis/findings/findings.h"
#include "profile/amounts.h"

#define MOST_MARKERS 2000
// With more markers than this, the starts and stops of spans would drown the others.
#define FEW_MARKERS 100
#define MARKER_COLUMNS 200
#define MOST_SPAN_LABELS 500
// Each takes two bits of a number that the page's scripts can hold in 31.
#define MOST_SPAN_CHOICES 15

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

// Of the label of that rank: the bit for its spans. The next is for the slowest 1% of them.
static uint32_t span_bit(guint rank) {
    return rank < MOST_SPAN_CHOICES ? 1U << 2 * rank : 0;
}

uint32_t page_spans_of(const PageAnalyses *analyses, const Sample *sample) {
    spans_at(analyses->spans, sample, analyses->open_spans);
    uint32_t bits = 0;
    FOR_EACH_ELEMENT (const Span, span, analyses->open_spans) {
        const SpanLabel *label = spans_label_of(analyses->spans, span);
        if (!label)
            continue;
        bool is_slow = span->extent == SPAN_WHOLE && span->length >= label->lengths.p99;
        bits |= span_bit(label->rank) | (is_slow ? span_bit(label->rank) << 1 : 0);
    }
    return bits;
}

static void add_spans(PageAnalyses *analyses, const Source *source) {
    Spans *spans = analyses->spans;
    spans_split(spans, source->recording);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(spans->labels->len, MOST_SPAN_LABELS); i++) {
        json_t *row = json_span_label(spans, spans->labels->pdata[i]);
        json_object_set_new(row, "bit", json_count(span_bit(i)));
        json_object_set_new(row, "slowBit", json_count(span_bit(i) << 1));
        json_array_append_new(list, row);
    }
    if (spans->has_gaps)
        notes_add(analyses->notices,
                  "To keep the probes' cost down, markers were watched only part "
                  "of the time, so some markers and spans are missing.");
    bool is_thinned = false;
    FOR_EACH (const SpanLabel *, label, spans->labels)
        is_thinned |= label->timed < label->lengths.count;
    if (is_thinned)
        notes_add(analyses->notices,
                  "To keep the cost down, only some requests were timed. So their times are "
                  "estimates, and choosing a route shows the samples of those alone.");
    if (spans->labels->len > MOST_SPAN_LABELS)
        notes_add(analyses->notices, "Of %s labels of spans, the %d that took longest are shown.",
                  spell_count(spans->labels->len).text, MOST_SPAN_LABELS);
    json_object_set_new(analyses->description, "spans", list);
}

PageAnalyses page_analyse(const Source *source) {
    const Recording *recording = source->recording;
    Interval extent = source_extent(source);
    uint64_t date = source_date(source);
    g_autoptr(GArray) findings = findings_of(source, NULL);
    PageAnalyses analyses = {
        json_pack("{so so so so so so so}", "target", json_text(or_empty(recording->info.target)),
                  "date", json_text(date ? spell_date(date).text : NULL), "start",
                  page_time(extent.start), "end", page_time(extent.end), "length",
                  json_count(source_duration(source)), "event", json_count(source->event),
                  "findings", json_findings(findings, true)),
        spans_of(source),
        ARRAY_OF(Span, NULL),
        notes_create(),
    };
    if (selector_picks_stacks(source->selector))
        notes_add(analyses.notices, "This page was exported with only some threads or stacks.");
    json_object_set_new(analyses.description, "seesOnlyHaskell",
                        json_boolean(recording->sees_only_haskell));
    add_markers(&analyses, source);
    add_spans(&analyses, source);
    page_add_figures(&analyses, source);
    page_add_capabilities(&analyses, source);

    return analyses;
}

void page_analyses_clear(PageAnalyses *analyses) {
    g_clear_pointer(&analyses->description, json_decref);
    g_clear_pointer(&analyses->spans, spans_destroy);
    g_clear_pointer(&analyses->open_spans, g_array_unref);
    g_clear_pointer(&analyses->notices, g_ptr_array_unref);
}
