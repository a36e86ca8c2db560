// Routes and other spans, for the page: their figures, the slowest, and the samples in them.
#include "export/page/analyses.h"

#include "profile/amounts.h"
#include "profile/io_frames.h"

#define MOST_SPAN_LABELS 500
// Each takes two bits of a number that the page's scripts can hold in 31.
#define MOST_SPAN_CHOICES 15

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

// What `report --span LABEL --slower-than P99` says. NULL if none was timed.
static json_t *slowest_percent_json(const Source *source, const SpanLabel *label) {
    if (label->timed == 0)
        return NULL;
    g_autoptr(Spans) slow =
        spans_find(source->recording, source->selector, label->label, label->lengths.p99);
    spans_split(slow, source->recording);
    FOR_EACH (const SpanLabel *, own, slow->labels) {
        if (own->kind == label->kind)
            return json_span_label(slow, own);
    }
    return NULL;
}

static json_t *labels_json(const Spans *spans, const Source *source) {
    json_t *list = json_array();
    for (guint i = 0; i < MIN(spans->labels->len, MOST_SPAN_LABELS); i++) {
        const SpanLabel *label = spans->labels->pdata[i];
        json_t *row = json_span_label(spans, label);
        json_add(row, "{so so so*}", "bit", json_count(span_bit(i)), "slowBit",
                 json_count(span_bit(i) << 1), "slow",
                 span_bit(i) ? slowest_percent_json(source, label) : NULL);
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *slowest_json(const Spans *spans, const Recording *recording) {
    json_t *list = json_array();
    uint64_t start = recording->info.wall_start;
    FOR_EACH_ELEMENT (const SlowSpan, slow, spans->slowest) {
        const Span *span = &slow->span;
        uint64_t began = span_arrived(span);
        json_add(list, "{so so ss so so so so so}", "name", json_text(span->name->text), "start",
                 page_time(began), "began",
                 (start ? spell_time_of_day(start + began) : spell_time(began)).text, "total",
                 json_count(span->length), "outcome",
                 json_text(or_empty(spans_outcome_of(spans, span))), "parts",
                 json_span_parts(slow->parts), "thread",
                 json_count(span->haskell_thread % NO_THREAD), "pid",
                 json_count(span->process ? span->process->pid : 0));
    }
    return list;
}

static void note_unreadable(GPtrArray *notices, const Source *source, const char *protocol) {
    g_autoptr(GArray) sets = source_metrics(source, TOPIC_UNREADABLE);
    uint64_t count = 0;
    FOR_EACH_ELEMENT (const MetricSet, set, sets)
        count += metric_set_value(set, protocol);
    if (count > 0)
        notes_add(notices,
                  "%s connection%s carried %s, whose requests cannot be read; " UNREADABLE_ADVICE
                  ".",
                  spell_count(count).text, plural(count), protocol);
}

void page_add_spans(PageAnalyses *analyses, const Source *source) {
    Spans *spans = analyses->spans;
    spans_split(spans, source->recording);
    json_add(analyses->description, "{so so}", "spans", labels_json(spans, source), "slowest",
             slowest_json(spans, source->recording));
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
    note_unreadable(analyses->notices, source, METRIC_TLS);
    note_unreadable(analyses->notices, source, METRIC_HTTP_2);
}
