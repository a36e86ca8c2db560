#include "view/report/collector_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "view/report/sections.h"
#include "view/terminal.h"

#define LEAST_COLLECTOR_PERCENT 5
// Of the collector's own time.
#define LEAST_ROW_PERCENT 4

typedef struct {
    const Summary *summary;
    WeightUnit unit;
    uint64_t whole;
} Table;

static bool is_shown(const Table *table, const CollectorRow *row) {
    return percent_of(row->weight, table->whole) >= LEAST_ROW_PERCENT;
}

static void print_row(const Table *table, uint64_t weight, int indent, const char *name,
                      const char *note) {
    screen_row();
    int used = printf("%5.1f%% %6.1f%% %10s  %*s", percent_of(weight, table->whole),
                      percent_of(weight, table->summary->weight),
                      spell_weight(weight, table->unit).text, indent, "");
    print_name((size_t)used, name, note);
}

static void print_phase(const Table *table, const CollectorRow *phase, size_t limit) {
    g_autofree char *name = g_strconcat(or_empty(phase->kind), phase->kind ? " " : "",
                                        phase->phase ? phase->phase : "other work", NULL);
    print_row(table, phase->weight, 0, name, NULL);
    g_autoptr(GArray) objects =
        collector_totals_by(table->summary->collector, COLLECTOR_BY_PHASE | COLLECTOR_BY_OBJECT,
                            phase, COLLECTOR_BY_PHASE);
    size_t shown = 0;
    FOR_EACH_ELEMENT (const CollectorRow, row, objects) {
        if (!row->object || !is_shown(table, row) || shown++ >= limit)
            continue;
        g_autofree char *holder = collector_totals_describe_holder(table->summary->collector, row);
        print_row(table, row->weight, 2, row->object, holder);
    }
}

void collector_print(const Summary *summary, WeightUnit unit, size_t limit) {
    Table table = {summary, unit};
    g_autoptr(GArray) phases = collector_totals_by(summary->collector, COLLECTOR_BY_PHASE, NULL, 0);
    bool is_known = false;
    FOR_EACH_ELEMENT (const CollectorRow, row, phases) {
        table.whole += row->weight;
        is_known |= row->kind || row->phase;
    }
    if (!is_known || percent_of(table.whole, summary->weight) < LEAST_COLLECTOR_PERCENT)
        return;
    print_heading("%6s %7s %10s  what the collector works on", "of it", "total", unit_title(unit));
    FOR_EACH_ELEMENT (const CollectorRow, row, phases) {
        if (is_shown(&table, row))
            print_phase(&table, row, limit);
    }
    screen_notes();
    // The asker's stack cannot be read while the collector compacts it.
    g_autoptr(GArray) askers = collector_totals_by(summary->collector, COLLECTOR_BY_ASKER, NULL, 0);
    FOR_EACH_ELEMENT (const CollectorRow, row, askers) {
        if (row->asker && is_shown(&table, row))
            print_line(STYLE_PLAIN, "At least %.0f%% of it is in collections that %s asked for.",
                       percent_of(row->weight, table.whole), row->asker);
    }
}

// Without the brackets that set a frame apart from code.
static json_t *json_word(const char *frame) {
    g_autofree char *word =
        frame && strlen(frame) > 2 ? g_strndup(frame + 1, strlen(frame) - 2) : NULL;
    return json_text(word);
}

json_t *collector_json(const Summary *summary) {
    g_autoptr(GArray) rows = collector_totals_by(summary->collector, COLLECTOR_BY_ALL, NULL, 0);
    json_t *list = json_array();
    FOR_EACH_ELEMENT (const CollectorRow, row, rows)
        json_add(list, "{so so so so so so}", "kind", json_word(row->kind), "phase",
                 json_word(row->phase), "object", json_text(row->object), "holder",
                 json_text(row->holder), "asked_by", json_text(row->asker), "total",
                 json_count(row->weight));
    return list;
}
