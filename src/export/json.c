#include "export/json.h"

#include "analysis/findings/finding.h"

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

json_t *json_span_label(const Spans *spans, const SpanLabel *label) {
    json_t *parts = json_object();
    FOR_EACH_ELEMENT (const SpanPart, part, label->parts)
        json_object_set_new(parts, part->name, json_count(part->time));
    json_t *object = json_pack("{so}", "name", json_text(label->label));
    json_object_update_new(object, json_lengths(&label->lengths));
    json_add(object, "{so sb so}", "unfinished", json_count(label->unfinished), "partial",
             spans->has_gaps, "parts", parts);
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
