#include "view/report/spans_view.h"

#include "analysis/spans/spans.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "view/report/probes_view.h"
#include "view/terminal.h"

#define SMALLEST_PART_PERCENT 1.0

static void print_label(const SpanLabel *label) {
    g_autofree char *note = label->unfinished ? g_strdup_printf("%s more with no STOP",
                                                                spell_count(label->unfinished).text)
                                              : NULL;
    print_lengths(&label->lengths, label->label, note);
    g_autoptr(GString) parts = g_string_new(NULL);
    for (guint i = 0; i < label->parts->len; i++) {
        const SpanPart *part = &g_array_index(label->parts, SpanPart, i);
        double percent = percent_of(part->time, label->lengths.total);
        if (percent >= SMALLEST_PART_PERCENT)
            g_string_append_printf(parts, "%s%.0f%% %s", i ? ", " : "", percent, part->name);
    }
    if (parts->len > 0)
        print_line(STYLE_FAINT, "%12s%s", "", parts->str);
}

void spans_print(const Source *source, uint64_t limit) {
    g_autoptr(Spans) spans = spans_of(source);
    spans_split(spans, source->recording);
    if (spans->labels->len == 0)
        return;
    print_heading("%9s %9s %9s %9s %9s  span", "count", "p50", "p99", "max", "total");
    for (guint i = 0; i < MIN(spans->labels->len, limit); i++)
        print_label(spans->labels->pdata[i]);
    if (spans->labels->len > limit)
        print_line(STYLE_FAINT, "and %s more, which --json lists",
                   spell_count(spans->labels->len - limit).text);
    Source wall;
    const SpanLabel *first = spans->labels->pdata[0];
    if (first->parts->len > 0 && !source_find_event(source, EVENT_WALL, &wall))
        print_line(STYLE_FAINT, "To split the time that is not sampled, record with -e wall too.");
    if (spans->has_gaps)
        print_line(
            STYLE_FAINT,
            "Markers were watched only part of the time, so spans are missing, above all long "
            "ones; raise --probe-budget, or give the program's own log with --eventlog.");
}

json_t *spans_json(const Source *source) {
    g_autoptr(Spans) spans = spans_of(source);
    spans_split(spans, source->recording);
    json_t *list = json_array();
    FOR_EACH (const SpanLabel *, label, spans->labels)
        json_array_append_new(list, json_span_label(spans, label));
    return list;
}
