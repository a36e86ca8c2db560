#include "view/report.h"

#include "base/clock.h"
#include "profile/amounts.h"
#include "view/terminal.h"

#define FIGURES_WIDTH 26
#define TREE_MIN_PERCENT 1.0
#define OVERVIEW_TREE_MIN_PERCENT 5.0
#define OVERVIEW_TREE_LINES 20
#define DEEPEST_INDENT 30

enum { OVERVIEW_FUNCTIONS = 12, OVERVIEW_ROWS = 5, OVERVIEW_CHAINS = 3, FULL_ROWS = 40 };

static WeightUnit unit_of(const Report *report) {
    return source_event(report->source)->unit;
}

static double share(const Report *report, uint64_t weight) {
    return percent_of(weight, report->summary->weight);
}

static void print_extent(const Report *report) {
    const Summary *summary = report->summary;
    uint64_t duration = source_duration(report->source);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s sample%s over %s: %s", spell_count(summary->counts.kept).text,
                    plural(summary->counts.kept), spell_time(duration).text,
                    spell_weight(summary->weight, unit_of(report)).text);
    if (g_strcmp0(source_event(report->source)->name, "cpu") == 0)
        g_string_append_printf(line, " of CPU time, %.1f%% of one core",
                               percent_of(summary->weight, duration));
    else if (unit_of(report) == UNIT_EVENTS)
        g_string_append_printf(line, " %s", or_empty(source_event(report->source)->name));
    else
        g_string_append(line, unit_of(report) == UNIT_BYTES ? " allocated"
                                                            : " of wall-clock time in all threads");
    const uint64_t faults[] = {source_lost(report->source),
                               summary->counts.by_status[STACK_TRUNCATED],
                               summary->counts.by_status[STACK_BROKEN]};
    const char *const names[] = {"lost", "truncated", "broken"};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        if (faults[i])
            g_string_append_printf(line, "; %s %s", spell_count(faults[i]).text, names[i]);
    }
    print_line(STYLE_PLAIN, "%s", line->str);
}

static void print_split(const Report *report) {

    g_autoptr(GString) line = g_string_new(NULL);
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        uint64_t weight = report->summary->by_activity[activity];
        if (weight || activity != ACTIVITY_WAITING)
            g_string_append_printf(line, "%s%s %.1f%%", activity ? "  " : "",
                                   activity_title(activity), share(report, weight));
    }
    print_line(STYLE_HEADING, "%s", line->str);
}

static void print_runtime(const Report *report) {
    const RuntimeTotals *runtime = &report->runtime;
    if (!runtime->is_known)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Allocated %s; collections:",
                    spell_bytes(runtime->values[FIGURE_ALLOCATED_BYTES]).text);
    for (uint32_t i = 0; i < runtime->generation_count; i++)
        g_string_append_printf(line, "%s %s of gen %u", i ? "," : "",
                               spell_count(runtime->collections[i]).text, i);
    if (report->knows_productivity)
        g_string_append_printf(line, "; GC time %s, productivity %.1f%%",
                               spell_time(report->gc_time).text, 100 - report->gc_percent);
    if (runtime->values[FIGURE_PEAK_HEAP_BYTES])
        g_string_append_printf(line, "; peak heap %s",
                               spell_bytes(runtime->values[FIGURE_PEAK_HEAP_BYTES]).text);
    if (runtime->values[FIGURE_PEAK_LIVE_BYTES])
        g_string_append_printf(line, ", peak live %s",
                               spell_bytes(runtime->values[FIGURE_PEAK_LIVE_BYTES]).text);
    print_line(STYLE_PLAIN, "%s", line->str);
}

static void print_rows(const Report *report, const char *title, const GArray *rows, size_t limit,
                       bool hides_idle) {
    print_heading("%6s %7s %9s  %s", "self", "total",
                  unit_of(report) == UNIT_NANOSECONDS ? "self time" : "self", title);
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        if (hides_idle && row->self == 0)
            break;
        g_autofree char *position = row->frame ? frame_source_position(row->frame) : NULL;
        printf("%5.1f%% %6.1f%% %9s  ", share(report, row->self), share(report, row->total),
               spell_weight(row->self, unit_of(report)).text);
        print_name(FIGURES_WIDTH, row->name,
                   row->frame && row->frame->kind == FRAME_KERNEL ? "kernel" : position);
    }
}

static void print_table(const Report *report, TotalsKey key, size_t limit, bool is_overview) {
    static const char *const titles[] = {"function", "module", "package"};
    g_autoptr(GArray) rows = totals_by(report->summary->tree, key);
    print_rows(report, titles[key], rows, limit, is_overview);
}

static void print_owners(const Report *report, bool threads, size_t limit, guint fewest) {
    g_autoptr(GPtrArray) owners =
        threads ? summary_threads(report->summary) : summary_processes(report->summary);
    if (owners->len < fewest)
        return;
    bool is_mixed = g_hash_table_size(report->summary->processes) > 1;
    print_heading("%6s %7s %9s  %s", "share", "in GC", "total", threads ? "thread" : "process");
    for (guint i = 0; i < MIN(owners->len, limit); i++) {
        const Owner *owner = owners->pdata[i];
        printf("%5.1f%% %6.1f%% %9s  ", share(report, owner->weight),
               percent_of(owner->gc_weight, owner->weight),
               spell_weight(owner->weight, unit_of(report)).text);
        print_name(FIGURES_WIDTH, owner->name,
                   threads ? (is_mixed ? owner->process : NULL) : owner->runtime);
    }
}

static void print_chains(const Report *report) {
    g_autoptr(GPtrArray) chains = summary_chains(report->summary);
    for (guint i = 0; i < MIN(chains->len, OVERVIEW_CHAINS); i++) {
        const DeepChain *chain = chains->pdata[i];
        if (share(report, chain->weight) < 1)
            break;
        if (i == 0)
            print_heading("Deep chains (a stack shows who forced a thunk, not who built it)");
        print_line(STYLE_PLAIN, "%5.1f%%  %s, up to %s deep, %.0f%% thunks, forced by %s",
                   share(report, chain->weight), chain->function, spell_count(chain->deepest).text,
                   percent_of(chain->updates, chain->frames),
                   chain->forced_by ? chain->forced_by : "its thread");
    }
}

typedef struct {
    const Report *report;
    double min_percent;
    size_t lines_left;
} TreePrinter;

static bool print_node(void *context, uint32_t index, size_t depth) {
    TreePrinter *printer = context;
    const CallTree *tree = printer->report->summary->tree;
    const CallNode *node = call_tree_node(tree, index);
    if (share(printer->report, node->total) < printer->min_percent || printer->lines_left == 0)
        return false;
    g_autofree char *position = frame_source_position(call_tree_frame(tree, index));
    int indent = (int)MIN(depth, MIN(DEEPEST_INDENT, terminal_columns() / 4));
    int used = printf("%9.1f%% %9.1f%%  %*s", share(printer->report, node->self),
                      share(printer->report, node->total), indent, "");
    if ((size_t)indent < depth)
        used += printf("%zu: ", depth);
    print_name((size_t)used, call_tree_frame(tree, index)->name, position);
    if (--printer->lines_left == 0)
        print_line(STYLE_FAINT, "'ghc-spy report --tree' shows all of it");
    return true;
}

static void print_tree(const Report *report, double min_percent, size_t lines) {
    print_heading("%10s %10s  call tree, down to %g%%", "individual", "inherited", min_percent);
    call_tree_visit(report->summary->tree,
                    (TreeVisitor){&(TreePrinter){report, min_percent, lines}, print_node});
}

static void print_calls(const Report *report, const char *title, GArray *owned, size_t limit) {
    g_autoptr(GArray) rows = owned;
    print_heading("%6s %7s %9s  %s", "of it", "of all", "total", title);
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        g_autofree char *position = frame_source_position(row->frame);
        printf("%5.1f%% %6.1f%% %9s  ", percent_of(row->total, report->subject->total),
               share(report, row->total), spell_weight(row->total, unit_of(report)).text);
        print_name(FIGURES_WIDTH, row->name, position);
    }
}

static void print_function(const Report *report, size_t limit) {
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(TotalsRow));
    g_array_append_vals(own, report->subject, 1);
    print_rows(report, "function", own, 1, false);
    print_calls(report, "callers",
                totals_callers(report->summary->tree, BY_FUNCTION, report->subject->name), limit);
    print_calls(report, "callees",
                totals_callees(report->summary->tree, BY_FUNCTION, report->subject->name), limit);
}

static void print_overview(const Report *report, const ReportOptions *options) {
    size_t rows = options->limit ? options->limit : OVERVIEW_ROWS;
    print_owners(report, false, rows, 2);
    print_table(report, BY_FUNCTION, options->limit ? options->limit : OVERVIEW_FUNCTIONS, true);
    print_table(report, BY_MODULE, rows, true);
    print_table(report, BY_PACKAGE, rows, true);
    print_owners(report, true, rows, 3);
    print_chains(report);
    print_tree(report, options->min_percent > 0 ? options->min_percent : OVERVIEW_TREE_MIN_PERCENT,
               OVERVIEW_TREE_LINES);
    if (report->advice->len > 0)
        putchar('\n');
    FOR_EACH (const char *, line, report->advice)
        print_line(STYLE_COOL, "%s", line);
}

static const char *explain_emptiness(const Report *report) {
    const Recording *recording = report->source->recording;
    if (recording->sample_counts[report->source->event] == 0)
        return g_strcmp0(source_event(report->source)->name, "wall") == 0
                   ? "There are no samples. Record for longer."
                   : "There are no samples. If the program was waiting, try 'record -e wall' or "
                     "'dump'.";
    if (selector_picks_threads(report->source->selector))
        return "The selection holds no samples. 'report --by thread' lists the threads; before GHC "
               "9.6, their labels need --eventlog.";
    return "The selection holds no samples; widen it.";
}

void report_print_text(const Report *report, const ReportOptions *options) {
    const Recording *recording = report->source->recording;
    print_split(report);
    print_name(0, recording->info.target ? recording->info.target : "profile",
               recording_process_count(recording) > 1 ? NULL : recording->main_process.runtime);
    print_extent(report);
    print_runtime(report);
    size_t limit = options->limit ? options->limit : FULL_ROWS;
    if (report->summary->counts.kept == 0)
        print_line(STYLE_COOL, "%s", explain_emptiness(report));
    else if (report->subject)
        print_function(report, limit);
    else if (options->only_tree)
        print_tree(report, options->min_percent > 0 ? options->min_percent : TREE_MIN_PERCENT,
                   options->limit ? options->limit : SIZE_MAX);
    else if (options->table == TABLE_ALL)
        print_overview(report, options);
    else if (options->table >= TABLE_THREADS)
        print_owners(report, options->table == TABLE_THREADS, limit, 0);
    else
        print_table(report, (TotalsKey)(options->table - TABLE_FUNCTIONS), limit, false);
}
