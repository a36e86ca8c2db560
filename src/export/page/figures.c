// The runtime's own figures over time, for the page to sum over any range as the report does: the
// stretch between two readings counts if its middle is in the range.
#include "export/page/analyses.h"

#include "analysis/runtime/productivity.h"
#include "profile/runtime_totals.h"

// With more readings than this, only every so many of each process are used.
#define MOST_ROWS 10000

typedef struct {
    const RuntimeFigures *latest;
    const RuntimeFigures *first; // the reading from which the next row counts; NULL if none is due
    size_t readings;
} ProcessFigures;

static json_t *row_of(uint64_t time, uint32_t process, const RuntimeTotals *totals) {
    const uint64_t *values = totals->values;
    return json_pack(
        "[o o o o o o o]", page_time(time), json_count(process),
        json_count(values[FIGURE_ALLOCATED_BYTES]), json_count(runtime_collection_count(totals)),
        json_count(values[FIGURE_HEAP_BYTES]), json_count(values[FIGURE_PEAK_HEAP_BYTES]),
        json_count(values[FIGURE_PEAK_LIVE_BYTES]));
}

static void finish_row(ProcessFigures *process, json_t *rows) {
    if (!process->first || !process->latest)
        return;
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(RuntimeFigures));
    g_array_append_vals(ends, process->first, 1);
    g_array_append_vals(ends, process->latest, 1);
    RuntimeTotals totals = runtime_totals_sum(ends, NULL);
    json_array_append_new(rows, row_of(process->first->time / 2 + process->latest->time / 2,
                                       process->latest->process->id, &totals));
    process->first = NULL;
}

static json_t *rows_of(const GArray *figures, const Selector *selector) {
    size_t selected = 0;
    FOR_EACH_ELEMENT (const RuntimeFigures, each, figures)
        selected += selector_holds(selector, each->time, each->process);
    size_t stride = selected / MOST_ROWS + 1;
    json_t *rows = json_array();
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH_ELEMENT (const RuntimeFigures, now, figures) {
        ProcessFigures *process = table_slot(processes, now->process, sizeof *process);
        if (process->latest &&
            selector_holds(selector, process->latest->time / 2 + now->time / 2, now->process))
            process->first = process->first ? process->first : process->latest;
        else
            finish_row(process, rows);
        process->latest = now;
        if (++process->readings % stride == 0)
            finish_row(process, rows);
    }
    FOR_EACH_VALUE (ProcessFigures *, process, processes)
        finish_row(process, rows);
    return rows;
}

void page_add_figures(PageAnalyses *analyses, const Source *source) {
    // The runtime counts for a whole process.
    bool applies = !selector_picks_stacks(source->selector);
    const GArray *figures = source->recording->figures;
    RuntimeTotals totals = runtime_totals_sum(figures, source->selector);
    json_object_set_new(analyses->description, "figures",
                        applies ? rows_of(figures, source->selector) : json_array());
    if (!applies || !totals.is_known)
        return;
    json_object_set_new(analyses->description, "runtime", row_of(0, 0, &totals));
    Productivity productivity = productivity_of(source);
    if (productivity.is_known && !source->recording->sees_only_haskell)
        json_object_set_new(analyses->description, "productivity", json_real(productivity.percent));
}
