#include "export/json.h"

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

json_t *json_frame(const Frame *frame) {
    return json_pack("{so ss ss so so so so so}", "name", json_text(frame->name), "kind",
                     frame_kind_name(frame->kind), "quality", frame_quality_name(frame), "module",
                     json_text(frame->module), "package", json_text(frame->package), "symbol",
                     json_text(frame->symbol), "file", json_text(frame->source), "line",
                     frame->line ? json_count(frame->line) : json_null());
}

void json_write(json_t *value, FILE *out, bool is_indented) {
    json_dumpf(value, out,
               JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10) |
                   (is_indented ? JSON_INDENT(2) : JSON_COMPACT));
    json_decref(value);
    if (is_indented)
        fputc('\n', out);
}
