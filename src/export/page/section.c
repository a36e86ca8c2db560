#include "export/page/section.h"

#include "profile/amounts.h"

static json_t *cells_json(const char *const *cells) {
    json_t *list = json_array();
    for (; cells && *cells; cells++)
        json_array_append_new(list, json_text(*cells));
    return list;
}

json_t *section_add(json_t *sections, const char *title, const char *const *columns) {
    json_t *section = json_pack("{so so s[] s[] si}", "title", json_text(title), "columns",
                                cells_json(columns), "rows", "sentences", "rowCount", 0);
    json_array_append_new(sections, section);
    return section;
}

void section_add_row(json_t *section, const char *name, const char *const *figures,
                     const char *note, json_t *link) {
    json_t *count = json_object_get(section, "rowCount");
    json_integer_set(count, json_integer_value(count) + 1);
    if (json_integer_value(count) > MOST_SECTION_ROWS)
        json_decref(link);
    else
        json_add(json_object_get(section, "rows"), "{so so so so?}", "name",
                 json_text(or_empty(name)), "figures", cells_json(figures), "note",
                 json_text(or_empty(note)), "link", link);
}

void section_add_lengths(json_t *section, const char *name, const Lengths *lengths,
                         const char *note, json_t *link) {
    Amount count = spell_count(lengths->count);
    if (lengths->max == 0 && lengths->total == 0) // none was timed
        section_add_row(section, name, CELLS(count.text, "-", "-", "-", "-"), note, link);
    else
        section_add_row(section, name,
                        CELLS(count.text, spell_time(lengths->p50).text,
                              spell_time(lengths->p99).text, spell_time(lengths->max).text,
                              spell_time(lengths->total).text),
                        note, link);
}

void section_add_figure(json_t *section, const char *value, const char *name_format, ...) {
    va_list arguments;
    va_start(arguments, name_format);
    g_autofree char *name = g_strdup_vprintf(name_format, arguments);
    va_end(arguments);
    section_add_row(section, name, CELLS(value), NULL, NULL);
}

static bool drop_suffix(char *name, const char *suffix) {
    if (!g_str_has_suffix(name, suffix))
        return false;
    name[strlen(name) - strlen(suffix)] = '\0';
    return true;
}

void section_add_metrics(json_t *section, const MetricSet *set, bool keeps_zeroes) {
    for (guint i = 0; set && set->rows && i < set->rows->len; i++) {
        const Metric *metric = &g_array_index(set->rows, Metric, i);
        if (metric->value == 0 && !keeps_zeroes)
            continue;
        g_autofree char *name = g_strdelimit(g_strdup(or_empty(metric->name)), "_", ' ');
        WeightUnit unit = drop_suffix(name, " bytes")         ? UNIT_BYTES
                          : drop_suffix(name, " nanoseconds") ? UNIT_NANOSECONDS
                                                              : UNIT_EVENTS;
        Amount amount = spell_weight(metric->value, unit);
        section_add_figure(section, metric->text ? metric->text : amount.text, "%s", name);
    }
}

void section_say(json_t *section, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(json_object_get(section, "sentences"), json_text(text));
}

static json_t *link_to(const Source *source, const char *view, const char *kind, const char *name) {
    if (!name)
        return NULL;
    g_autofree char *focus = g_strconcat(kind, ":", name, NULL);
    return json_pack("{so ss so}", "event", json_text(or_empty(source_event(source)->name)), "view",
                     view, "focus", json_text(focus));
}

json_t *link_to_leaf(const Source *source, const char *name) {
    return link_to(source, "inverted", "leaf", name);
}

json_t *link_to_callers(const Source *source, const char *name) {
    return link_to(source, "inverted", "function", name);
}

json_t *link_to_callees(const Source *source, const char *name) {
    return link_to(source, "flame", "function", name);
}
