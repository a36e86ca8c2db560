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

static void add_markers(PageAnalyses *analyses, const Source *source) {
    const GArray *all = source->recording->markers;
    g_autoptr(GPtrArray) markers = g_ptr_array_new();
    FOR_EACH_ELEMENT (Marker, marker, all) {
        const char *text = or_empty(marker->text);
        bool is_of_span = g_str_has_prefix(text, "START ") || g_str_has_prefix(text, "STOP ");
        if (selector_holds(source->selector, marker->time, marker->process) &&
            (!is_of_span || all->len <= FEW_MARKERS))
            g_ptr_array_add(markers, marker);
    }
    guint stride = (markers->len + MOST_MARKERS - 1) / MOST_MARKERS;
    json_t *list = json_array();
    for (guint i = 0; i < markers->len; i += stride) {
        const Marker *marker = markers->pdata[i];
        g_autofree char *text = text_fitted(or_empty(marker->text), MARKER_COLUMNS);
        json_add(list, "[o o]", page_time(marker->time), json_text(text));
    }
    if (stride > 1)
        notes_add(analyses->notices, "Of %s markers, one in %u is shown.",
                  spell_count(markers->len).text, stride);
    json_object_set_new(analyses->description, "markers", list);
}

// Of the label of that rank: the bit for its spans. The next is for the slowest 1% of them.
static uint32_t span_bit(guint rank) {
    return rank < MOST_SPAN_CHOICES ? 1U << 2 * rank : 0;
}

uint32_t page_spans_of(const PageAnalyses *analyses, const Sample *sample) {
    const GPtrArray *labels = analyses->spans->labels;
    spans_at(analyses->spans, sample, analyses->open_spans);
    uint32_t bits = 0;
    FOR_EACH (const Span *, span, analyses->open_spans) {
        for (guint rank = 0; rank < MIN(labels->len, MOST_SPAN_CHOICES); rank++) {
            const SpanLabel *label = labels->pdata[rank];
            bool is_slow =
                span->extent == SPAN_WHOLE && span->end - span->start >= label->lengths.p99;
            if (label->label == span->label)
                bits |= span_bit(rank) | (is_slow ? span_bit(rank) << 1 : 0);
        }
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
        g_ptr_array_new(),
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
    g_clear_pointer(&analyses->open_spans, g_ptr_array_unref);
    g_clear_pointer(&analyses->notices, g_ptr_array_unref);
}
