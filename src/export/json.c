#include "export/json.h"

#include "analysis/findings/finding.h"
#include "base/clock.h"
#include "profile/tally.h"

json_t *json_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_texts(const GPtrArray *texts) {
    json_t *list = json_array();
    FOR_EACH (const char *, text, texts)
        json_array_append_new(list, json_text(text));
    return list;
}

json_t *json_count(uint64_t count) {
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

json_t *json_date(uint64_t wall_time) {
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc((gint64)(wall_time / SECOND));
    g_autoptr(GDateTime) time =
        g_date_time_add(second, (GTimeSpan)(wall_time % SECOND / MICROSECOND));
    g_autofree char *text = wall_time ? g_date_time_format_iso8601(time) : NULL;
    return json_text(text);
}

void json_add(json_t *container, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *value = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    (json_is_array(container) ? json_array_append_new : json_object_update_new)(container, value);
}

json_t *json_frame(const Frame *frame) {
    return json_pack("{so ss ss so so so so so}", "name", json_text(frame->name), "kind",
                     frame_kind_name(frame->kind), "quality", frame_quality_name(frame), "module",
                     json_text(frame->module), "package", json_text(frame->package), "symbol",
                     json_text(frame->symbol), "file", json_text(frame->source), "line",
                     frame->line ? json_count(frame->line) : json_null());
}

json_t *json_metrics(const MetricSet *set, bool prefers_text) {
    json_t *object = json_object();
    for (guint i = 0; set && i < set->rows->len; i++) {
        const Metric *row = &g_array_index(set->rows, Metric, i);
        json_object_set_new(object, or_empty(row->name),
                            prefers_text && row->text ? json_text(row->text)
                                                      : json_count(row->value));
    }
    return object;
}

json_t *json_lengths(const Lengths *lengths) {
    return json_pack("{so so so so so}", "count", json_count(lengths->count), "p50",
                     json_count(lengths->p50), "p99", json_count(lengths->p99), "max",
                     json_count(lengths->max), "total", json_count(lengths->total));
}

void json_withhold_lengths(json_t *object) {
    json_add(object, "{sn sn sn sn}", "p50", "p99", "max", "total");
}

json_t *json_span_parts(const GArray *parts) {
    json_t *object = json_object();
    FOR_EACH_ELEMENT (const SpanPart, part, parts)
        json_object_set_new(object, part->name, json_count(part->time));
    return object;
}

json_t *json_span_label(const Spans *spans, const SpanLabel *label) {
    json_t *object =
        json_pack("{so ss}", "name", json_text(label->label), "kind", span_kind_name(label->kind));
    json_object_update_new(object, json_lengths(&label->lengths));
    json_add(object, "{so so sb so}", "timed", json_count(label->timed), "unfinished",
             json_count(label->unfinished), "partial", spans->has_gaps && !label->statuses, "parts",
             json_span_parts(label->parts));
    if (!label->statuses)
        return object;
    if (label->timed == 0)
        json_withhold_lengths(object);
    json_t *statuses = json_object();
    g_autoptr(GList) names = tally_names(label->statuses);
    for (const GList *at = names; at; at = at->next)
        json_object_set_new(statuses, at->data, json_count(tally_of(label->statuses, at->data)));
    json_add(object, "{so so}", "statuses", statuses, "hung_up", json_count(label->hung_up));
    return object;
}

json_t *json_findings(const GArray *findings, bool keeps_apart) {
    json_t *list = json_array();
    FOR_EACH_ELEMENT (const Finding, finding, findings) {
        g_autofree char *text = g_strconcat(finding->problem, " ", finding->remedy, NULL);
        json_array_append_new(list, keeps_apart
                                        ? json_pack("{ss so so}", "id", finding->id, "problem",
                                                    json_text(finding->problem), "remedy",
                                                    json_text(finding->remedy))
                                        : json_pack("{ss so sf}", "id", finding->id, "text",
                                                    json_text(text), "cost", finding->cost));
    }
    return list;
}

void json_write(json_t *value, FILE *out, bool is_indented) {
    json_dumpf(value, out,
               JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10) |
                   (is_indented ? JSON_INDENT(2) : JSON_COMPACT));
    json_decref(value);
    if (is_indented)
        fputc('\n', out);
}
