#include "view/report/spans_view.h"

#include "analysis/spans/spans.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "profile/io_frames.h"
#include "profile/tally.h"
#include "view/report/probes_view.h"
#include "view/report/sections.h"
#include "view/terminal.h"

#define SMALLEST_PART_PERCENT 1.0
#define MOST_PARTS 5
#define SLOWEST_ROWS 4
#define SLOWEST_ROWS_OF_LABEL 2
#define SLOWEST_WIDTH 25

static void append_note(GString *note, uint64_t count, const char *words) {
    if (count > 0)
        g_string_append_printf(note, "%s%s %s", note->len ? ", " : "", spell_count(count).text,
                               words);
}

// Nothing if all were answered alike, with success.
static void append_statuses(GString *note, const SpanLabel *label) {
    g_autoptr(GList) names = label->statuses ? tally_names(label->statuses) : NULL;
    for (const GList *at = names; at; at = at->next) {
        if (strcmp(at->data, "2xx") != 0)
            append_note(note, tally_of(label->statuses, at->data), at->data);
    }
    append_note(note, label->hung_up, "hung up");
}

static void print_parts(const GArray *parts, uint64_t total) {
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < MIN(parts->len, MOST_PARTS); i++) {
        const SpanPart *part = &g_array_index(parts, SpanPart, i);
        double percent = percent_of(part->time, total);
        if (percent >= SMALLEST_PART_PERCENT)
            g_string_append_printf(line, "%s%.0f%% %s", i ? ", " : "", percent, part->name);
    }
    if (line->len > 0)
        print_line(STYLE_FAINT, "%12s%s", "", line->str);
}

static void print_label(const SpanLabel *label) {
    g_autoptr(GString) note = g_string_new(NULL);
    append_statuses(note, label);
    append_note(note, label->unfinished, label->statuses ? "more unfinished" : "more with no STOP");
    print_lengths(&label->lengths, label->label, note->len ? note->str : NULL);
    print_parts(label->parts, label->lengths.total);
}

static void print_kind(const Spans *spans, SpanKind kind, uint64_t limit) {
    uint64_t labels = 0;
    uint64_t count = 0;
    uint64_t timed = 0;
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        if (label->kind != kind)
            continue;
        if (labels == 0)
            print_heading("%9s %9s %9s %9s %9s  %s", "count", "p50", "p99", "max", "total",
                          span_kind_name(kind));
        if (labels++ < limit)
            print_label(label);
        count += label->lengths.count;
        timed += label->timed;
    }
    if (labels > limit)
        print_line(STYLE_FAINT, "and %s more, which --json lists",
                   spell_count(labels - limit).text);
    screen_notes();
    if (timed < count)
        print_line(STYLE_FAINT,
                   "%s of these %s were timed, so the times and statuses are estimates, and the "
                   "slowest may be missing; raise --probe-budget to time more.",
                   spell_count(timed).text, spell_count(count).text);
}

static Text main_part(const SlowSpan *slow) {
    return slow->parts->len ? g_array_index(slow->parts, SpanPart, 0).name : NULL;
}

// One stall delays all that are under way, and one of them can tell of it.
static bool tells_more(const GPtrArray *shown, const SlowSpan *slow) {
    const Span *span = &slow->span;
    size_t of_label = 0;
    FOR_EACH (const SlowSpan *, other, shown) {
        bool is_of_label = other->span.name == span->name;
        of_label += is_of_label;
        if ((is_of_label || main_part(other) == main_part(slow)) &&
            span_arrived(span) < other->span.end && span_arrived(&other->span) < span->end)
            return false;
    }
    return of_label < SLOWEST_ROWS_OF_LABEL;
}

static void print_slowest(const Spans *spans, const Recording *recording, uint64_t limit) {
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    FOR_EACH_ELEMENT (SlowSpan, slow, spans->slowest) {
        if (shown->len == limit || !tells_more(shown, slow))
            continue;
        if (shown->len == 0)
            print_heading("%13s %9s  the slowest", "began", "took");
        screen_row();
        g_ptr_array_add(shown, slow);
        uint64_t began = span_arrived(&slow->span);
        uint64_t start = recording->info.wall_start;
        printf("%13s %9s  ", (start ? spell_time_of_day(start + began) : spell_time(began)).text,
               spell_time(slow->span.length).text);
        print_name(SLOWEST_WIDTH, slow->span.name->text, spans_outcome_of(spans, &slow->span));
        print_parts(slow->parts, slow->span.length);
    }
}

static uint64_t count_unreadable(const Source *source, const char *protocol) {
    g_autoptr(GArray) sets = source_metrics(source, TOPIC_UNREADABLE);
    uint64_t count = 0;
    FOR_EACH_ELEMENT (const MetricSet, set, sets)
        count += metric_set_value(set, protocol);
    return count;
}

static void print_unreadable(const Source *source, const char *protocol) {
    uint64_t count = count_unreadable(source, protocol);
    if (count > 0)
        print_line(STYLE_HOT,
                   "%s connection%s carried %s, whose requests cannot be read; " UNREADABLE_ADVICE
                   ".",
                   spell_count(count).text, plural(count), protocol);
}

void spans_print(const Source *source, uint64_t limit) {
    g_autoptr(Spans) spans = spans_of(source);
    spans_split(spans, source->recording);
    screen_set_worth(WORTH_SPANS);
    for (SpanKind kind = 0; kind < SPAN_KIND_COUNT; kind++)
        print_kind(spans, kind, limit);
    screen_set_worth(WORTH_ANALYSES);
    print_slowest(spans, source->recording, MAX(limit / 2, SLOWEST_ROWS));
    screen_keep();
    print_unreadable(source, METRIC_TLS);
    print_unreadable(source, METRIC_HTTP_2);
    Source wall;
    const SpanLabel *first = spans->labels->len ? spans->labels->pdata[0] : NULL;
    if (first && first->parts->len > 0 && !source_find_event(source, EVENT_WALL, &wall))
        print_line(STYLE_FAINT, "To split the time that is not sampled, record with -e wall too.");
    if (first && spans->has_gaps)
        print_line(
            STYLE_FAINT,
            "Markers were watched only part of the time, so spans are missing, above all long "
            "ones; raise --probe-budget, or give the program's own log with --eventlog.");
}

static json_t *slow_span_json(const Spans *spans, const Recording *recording,
                              const SlowSpan *slow) {
    const Span *span = &slow->span;
    uint64_t start = recording->info.wall_start;
    bool is_request = span->name->kind == SPAN_OF_REQUEST;
    return json_pack(
        "{so so so so so so sb sb so}", "name", json_text(span->name->text), "start",
        json_count(span_arrived(span)), "date", json_date(start ? start + span_arrived(span) : 0),
        "length", json_count(span->length), "thread",
        span->haskell_thread % NO_THREAD ? json_count(span->haskell_thread) : json_null(), "status",
        json_text(is_request ? span_store_status_text(spans->index->spans, span->status) : NULL),
        "unfinished", (bool)(span->flags & TIMING_UNFINISHED), "hung_up",
        (bool)(span->flags & TIMING_HUNG_UP), "parts", json_span_parts(slow->parts));
}

void spans_add_json(const Source *source, json_t *object) {
    g_autoptr(Spans) spans = spans_of(source);
    spans_split(spans, source->recording);
    json_t *labels = json_array();
    FOR_EACH (const SpanLabel *, label, spans->labels)
        json_array_append_new(labels, json_span_label(spans, label));
    json_t *slowest = json_array();
    FOR_EACH_ELEMENT (const SlowSpan, slow, spans->slowest)
        json_array_append_new(slowest, slow_span_json(spans, source->recording, slow));
    json_add(object, "{so so s{so so}}", "spans", labels, "slowest_spans", slowest,
             "unreadable_connections", "tls", json_count(count_unreadable(source, METRIC_TLS)),
             "http2", json_count(count_unreadable(source, METRIC_HTTP_2)));
}
