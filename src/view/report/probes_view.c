#include "view/report/probes_view.h"

#include "analysis/query/probe_gaps.h"
#include "analysis/runtime/exceptions.h"
#include "analysis/runtime/pauses.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "view/terminal.h"

#define LENGTHS_WIDTH 51
#define EXCEPTION_FIGURES_WIDTH 31
#define MAX_CULPRITS 3

void print_lengths(const Lengths *figures, const char *name, const char *note) {
    screen_row();
    printf("%9s", spell_count(figures->count).text);
    const uint64_t times[] = {figures->p50, figures->p99, figures->max, figures->total};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        printf(" %9s", figures->max || figures->total ? spell_time(times[i]).text : "-");
    fputs("  ", stdout);
    print_name(LENGTHS_WIDTH, name, note);
}

void pauses_print(const Source *source, uint64_t limit) {
    g_auto(PauseSummary) summary = {0};
    if (!pauses_summarise(source, &summary))
        return;
    print_heading("%9s %9s %9s %9s %9s  pauses", "count", "p50", "p99", "max", "in all");
    print_lengths(&summary.all, "all collections", NULL);
    for (uint32_t i = 0; i < MAX_GENERATIONS; i++) {
        g_autofree char *name = g_strdup_printf("generation %u", i);
        if (summary.by_generation[i].count > 0)
            print_lengths(&summary.by_generation[i], name, NULL);
    }
    screen_notes();
    g_autofree char *waiting = pauses_describe_waiting(&summary);
    if (waiting)
        print_line(STYLE_PLAIN, "%s", waiting);
    for (guint i = 0; i < MIN(summary.culprits->len, MIN(limit, MAX_CULPRITS)); i++) {
        const PauseCulprit *culprit = &g_array_index(summary.culprits, PauseCulprit, i);
        g_autofree char *place = pauses_describe_culprit(&summary, culprit);
        if (place)
            print_line(STYLE_PLAIN, "  %s for %s", spell_time(culprit->waiting).text, place);
    }
    // The report itself says so of the event that is chosen.
    g_autofree char *note = pauses_gaps_note(source);
    if (note && !event_is(source_event(source), EVENT_GC))
        print_line(STYLE_FAINT, "%s", note);
}

json_t *pauses_json(const Source *source) {
    g_auto(PauseSummary) summary = {0};
    if (!pauses_summarise(source, &summary))
        return NULL;
    json_t *generations = json_array();
    for (uint32_t i = 0; i < MAX_GENERATIONS; i++) {
        if (summary.by_generation[i].count == 0)
            continue;
        json_t *row = json_lengths(&summary.by_generation[i]);
        json_object_set_new(row, "generation", json_count(i));
        json_array_append_new(generations, row);
    }
    json_t *culprits = json_array();
    FOR_EACH_ELEMENT (const PauseCulprit, culprit, summary.culprits)
        json_add(culprits, "{so so so so so so}", "function", json_text(culprit->function), "call",
                 json_text(culprit->call), "thread", json_count(culprit->thread), "label",
                 json_text(culprit->label), "waiting", json_count(culprit->waiting), "longest",
                 json_count(culprit->longest));
    g_autofree char *note = pauses_gaps_note(source);
    json_t *pauses = json_lengths(&summary.all);
    json_add(pauses, "{so so so so so sb}", "collecting",
             json_count(summary.all.total - summary.waiting), "waiting",
             json_count(summary.waiting), "longest_wait", json_count(summary.longest_wait),
             "generations", generations, "culprits", culprits, "estimated", note != NULL);
    return pauses;
}

static void print_exception(const ExceptionRow *row) {
    g_autofree char *note = NULL;
    if (row->commonest_place)
        note = row->from_there == row->thrown
                   ? g_strdup_printf("from %s", row->commonest_place)
                   : g_strdup_printf("%.0f%% from %s", percent_of(row->from_there, row->thrown),
                                     row->commonest_place);
    screen_row();
    printf("%9s %9s %9s  ", spell_count(row->thrown).text, spell_count(row->uncaught).text,
           spell_count(row->asynchronous).text);
    print_name(EXCEPTION_FIGURES_WIDTH, row->type, note);
}

void exceptions_print(const Source *source, uint64_t limit) {
    g_autoptr(GPtrArray) rows = exceptions_by_type(source);
    Source view;
    if (!rows || rows->len == 0 || !exceptions_source(source, &view))
        return;
    print_heading("%9s %9s %9s  exception", "thrown", "uncaught", "async");
    for (guint i = 0; i < MIN(rows->len, limit); i++)
        print_exception(rows->pdata[i]);
    if (rows->len > limit)
        print_line(STYLE_FAINT, "and %s more, which -n lists", spell_count(rows->len - limit).text);
    screen_notes();
    g_autofree char *note = view.event == source->event ? NULL : probe_gaps_note(&view);
    if (note)
        print_line(STYLE_FAINT, "%s", note);
}

json_t *exceptions_json(const Source *source) {
    g_autoptr(GPtrArray) rows = exceptions_by_type(source);
    if (!rows)
        return NULL;
    json_t *list = json_array();
    FOR_EACH (const ExceptionRow *, row, rows)
        json_add(list, "{so so so so so}", "type", json_text(row->type), "thrown",
                 json_count(row->thrown), "uncaught", json_count(row->uncaught), "asynchronous",
                 json_count(row->asynchronous), "commonest_place", json_text(row->commonest_place));
    return list;
}
