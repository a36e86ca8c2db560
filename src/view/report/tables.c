#include "view/report/sections.h"

#include "analysis/query/own_code.h"
#include "profile/amounts.h"
#include "profile/combinators.h"
#include "view/terminal.h"

#define DEEPEST_INDENT 30
#define LEAST_INFERRED_PERCENT 3
#define SOLE_OWNER_PERCENT 95
#define LEAST_PART_PERCENT 30
#define LEAST_ROW_PERCENT 0.5 // on the first screen

const char *unit_title(WeightUnit unit) {
    return unit == UNIT_NANOSECONDS ? "time" : unit == UNIT_BYTES ? "bytes" : "count";
}

static WeightUnit unit_of(const ReportColumn *column) {
    return source_event(&column->source)->unit;
}

static double share(const ReportColumn *column, uint64_t weight) {
    return percent_of(weight, column->summary->weight);
}

static void append_titles(GString *line, const ReportColumn *column) {
    g_autofree char *amount = g_strconcat("self ", unit_title(unit_of(column)), NULL);
    g_string_append_printf(line, "%6s %7s %10s  ", "self", "total", amount);
}

// With two events, a line above the titles says which columns are whose.
static void print_titles(const Report *report, const char *title) {
    g_autoptr(GString) line = g_string_new(NULL);
    append_titles(line, &report->main);
    screen_section();
    putchar('\n');
    if (report->beside.summary) {
        print_line(STYLE_HEADING, "  %-*s%s", (int)line->len, source_event(report->source)->name,
                   source_event(&report->beside.source)->name);
        append_titles(line, &report->beside);
    }
    print_line(STYLE_HEADING, "%s%s", line->str, title);
}

// Returns how many columns it took.
static size_t print_figures(const ReportColumn *column, const TotalsRow *row) {
    if (!column->summary)
        return 0;
    g_autofree char *figures =
        g_strdup_printf("%5.1f%% %s %10s  ", share(column, row->self),
                        spell_share(share(column, row->total), totals_is_lower_bound(row), 7).text,
                        spell_weight(row->self, unit_of(column)).text);
    fputs(figures, stdout);
    return text_columns(figures);
}

static TotalsRow row_of_node(const Frame *frame, const CallNode *node) {
    return (TotalsRow){frame->name, frame, node->self, node->total,
                       frame->is_inferred ? node->total : 0};
}

// One name's figures in both columns.
typedef struct {
    TotalsRow main;
    TotalsRow beside;
    double rank;    // the greater of its two shares
    CostPart part;  // of an own function's `main.self`, to be named beside it
    unsigned place; // by rank, from 1; or 0
} Pair;

// A row such as [waiting: MVar] has no source position, but it does have a place in the program.
static char *describe_place(const Report *report, const TotalsRow *row) {
    if (row->frame->kind != FRAME_PSEUDO || *row->name != '[')
        return frame_source_position(row->frame);
    g_autoptr(GArray) callers = totals_callers(report->main.summary->tree, BY_FUNCTION, row->name);
    const TotalsRow *caller = callers->len > 0 ? &g_array_index(callers, TotalsRow, 0) : NULL;
    return caller && caller->frame->kind != FRAME_PSEUDO
               ? g_strdup_printf("%.0f%% in %s", percent_of(caller->total, row->total),
                                 caller->name)
               : NULL;
}

static void print_pair(const Report *report, const Pair *pair) {
    const Frame *frame = pair->main.frame;
    double part = percent_of(pair->part.weight, pair->main.self);
    g_autofree char *position = part >= LEAST_PART_PERCENT
                                    ? g_strdup_printf("%.0f%% in %s", part, pair->part.name)
                                : frame ? describe_place(report, &pair->main)
                                        : NULL;
    if (pair->place)
        screen_ranked_row(pair->place);
    else
        screen_row();
    size_t used = print_figures(&report->main, &pair->main);
    used += print_figures(&report->beside, &pair->beside);
    print_name(used, pair->main.name, frame && frame->kind == FRAME_KERNEL ? "kernel" : position);
}

static void add_beside(const Report *report, const GArray *rows, GArray *pairs) {
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = pairs->len; i-- > 0;)
        g_hash_table_insert(positions, (char *)g_array_index(pairs, Pair, i).main.name,
                            as_key(i + 1));
    for (guint i = 0; i < rows->len; i++) {
        TotalsRow row = g_array_index(rows, TotalsRow, i);
        size_t position = GPOINTER_TO_SIZE(g_hash_table_lookup(positions, row.name));
        if (!position)
            position = g_array_append_vals(pairs, (&(Pair){{row.name, row.frame}}), 1)->len;
        Pair *pair = &g_array_index(pairs, Pair, position - 1);
        pair->beside = row;
        pair->rank = MAX(pair->rank, share(&report->beside, row.self));
    }
}

static int compare_ranks(const void *a, const void *b) {
    return COMPARE(((const Pair *)b)->rank, ((const Pair *)a)->rank);
}

static int compare_main(const void *a, const void *b) {
    return COMPARE(((const Pair *)b)->main.self, ((const Pair *)a)->main.self);
}

// As in +RTS -p, a row is shown if it is large in either column, and the first column gives the
// order. Rows that rank below `least` are left out, and so are those of the packages `without`.
static void print_pairs(const Report *report, const char *title, GArray *pairs, size_t limit,
                        double least, GHashTable *without) {
    for (guint i = pairs->len; i-- > 0;) {
        const Pair *pair = &g_array_index(pairs, Pair, i);
        const Frame *frame = pair->main.frame;
        if (pair->rank < least ||
            (frame && (frame_is_group(frame) || (without && frame_is_own(without, frame)))))
            g_array_remove_index(pairs, i);
    }
    g_array_sort(pairs, compare_ranks);
    g_array_set_size(pairs, (guint)MIN(pairs->len, limit));
    for (guint i = 0; i < pairs->len; i++)
        g_array_index(pairs, Pair, i).place = i + 1;
    g_array_sort(pairs, compare_main);
    if (pairs->len > 0)
        print_titles(report, title);
    for (guint i = 0; i < pairs->len; i++)
        print_pair(report, &g_array_index(pairs, Pair, i));
}

static GArray *pairs_by(const Report *report, TotalsKey key) {
    g_autoptr(GArray) rows = totals_by(report->main.summary->tree, key);
    GArray *pairs = g_array_new(false, false, sizeof(Pair));
    FOR_EACH_ELEMENT (const TotalsRow, row, rows)
        g_array_append_vals(pairs, (&(Pair){*row, .rank = share(&report->main, row->self)}), 1);
    g_autoptr(GArray) beside =
        report->beside.summary ? totals_by(report->beside.summary->tree, key) : NULL;
    if (beside)
        add_beside(report, beside, pairs);
    return pairs;
}

void report_print_table(const Report *report, TotalsKey key, size_t limit, bool is_overview) {
    g_autoptr(GArray) pairs = pairs_by(report, key);
    bool is_of_objects = key == BY_FUNCTION && source_traits(report->source)->has_retainers;
    print_pairs(report, is_of_objects ? "object" : totals_key_name(key), pairs, limit,
                is_overview ? DBL_MIN : 0, NULL);
}

bool report_print_own_code(const Report *report, size_t limit) {
    g_autoptr(GHashTable) packages = own_packages_of(report->source->recording);
    g_autoptr(GArray) rows = own_rows_of(report->main.summary->tree, packages);
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(Pair));
    FOR_EACH_ELEMENT (const OwnRow, row, rows)
        g_array_append_vals(
            pairs,
            (&(Pair){row->totals, .rank = share(&report->main, row->totals.self), row->part}), 1);
    if (report->beside.summary) {
        g_autoptr(GArray) own = own_rows_of(report->beside.summary->tree, packages);
        g_autoptr(GArray) beside = ARRAY_OF(TotalsRow, NULL);
        FOR_EACH_ELEMENT (const OwnRow, row, own)
            g_array_append_val(beside, row->totals);
        add_beside(report, beside, pairs);
    }
    print_pairs(report, "function of your own, with its library calls", pairs, limit,
                LEAST_ROW_PERCENT, NULL);
    return pairs->len > 0;
}

void report_print_other_code(const Report *report, size_t limit, bool has_own_code) {
    g_autoptr(GHashTable) packages =
        has_own_code ? own_packages_of(report->source->recording) : NULL;
    g_autoptr(GArray) pairs = pairs_by(report, BY_FUNCTION);
    print_pairs(report, has_own_code ? "function of any other code" : "function", pairs, limit,
                LEAST_ROW_PERCENT, packages);
}

// Code that waits in continuations has little time of its own, so the table by self time misses it.
void report_print_inferred(const Report *report, size_t limit) {
    g_autoptr(GArray) rows = g_array_copy(report->functions);
    totals_sort_by_total(rows);
    size_t shown = 0;
    FOR_EACH_ELEMENT (const TotalsRow, row, rows) {
        if (shown == limit || share(&report->main, row->inferred) < LEAST_INFERRED_PERCENT ||
            row->inferred < row->total / 2 || frame_is_combinator(row->frame))
            continue;
        if (shown++ == 0)
            print_titles(&(Report){report->source, report->main},
                         "caller, inferred from continuations");
        print_pair(&(Report){report->source, report->main}, &(Pair){*row});
    }
}

void report_print_owners(const Report *report, bool threads, size_t limit, guint fewest) {
    const ReportColumn *column = &report->main;
    g_autoptr(GPtrArray) owners =
        threads ? summary_threads(column->summary) : summary_processes(column->summary);
    if (owners->len < MAX(fewest, 1) ||
        (fewest && share(column, ((Owner *)owners->pdata[0])->weight) > SOLE_OWNER_PERCENT))
        return;
    bool is_mixed = g_hash_table_size(column->summary->processes) > 1;
    print_heading("%6s %7s %10s  %s", "total", "in GC", unit_title(unit_of(column)),
                  threads ? "thread" : "process");
    for (guint i = 0; i < MIN(owners->len, limit); i++) {
        const Owner *owner = owners->pdata[i];
        screen_row();
        int used = printf("%5.1f%% %6.1f%% %10s  ", share(column, owner->weight),
                          percent_of(owner->gc_weight, owner->weight),
                          spell_weight(owner->weight, unit_of(column)).text);
        print_name((size_t)used, owner->name,
                   threads ? (is_mixed ? owner->process : NULL) : owner->runtime);
    }
    if (owners->len > limit)
        print_line(STYLE_FAINT, "and %s more", spell_count(owners->len - limit).text);
}

typedef struct {
    const Report *report;
    double min_percent;
    size_t lines_left;
    GArray *beside_path; // the same path in the other column's tree, as far as that has it
} TreePrinter;

static CallNode node_beside(TreePrinter *printer, const Frame *frame, size_t depth) {
    const Summary *summary = printer->report->beside.summary;
    GArray *path = printer->beside_path;
    if (!summary || path->len < depth)
        return (CallNode){0};
    g_array_set_size(path, (guint)depth);
    uint32_t node = call_tree_find_child(
        summary->tree, depth ? g_array_index(path, uint32_t, depth - 1) : ROOT_NODE, frame);
    if (node == ROOT_NODE)
        return (CallNode){0};
    g_array_append_val(path, node);
    return *call_tree_node(summary->tree, node);
}

static bool print_node(void *context, uint32_t index, size_t depth) {
    TreePrinter *printer = context;
    const Report *report = printer->report;
    const CallNode *node = call_tree_node(report->main.summary->tree, index);
    if (share(&report->main, node->total) < printer->min_percent || printer->lines_left == 0)
        return false;
    const Frame *frame = call_tree_frame(report->main.summary->tree, index);
    CallNode beside = node_beside(printer, frame, depth);
    TotalsRow rows[] = {row_of_node(frame, node), row_of_node(frame, &beside)};
    size_t used = print_figures(&report->main, &rows[0]);
    used += print_figures(&report->beside, &rows[1]);
    size_t indent =
        MIN(depth, MIN(DEEPEST_INDENT, (terminal_columns() - MIN(used, terminal_columns())) / 3));
    used += (size_t)printf("%*s", (int)indent, "");
    if (indent < depth)
        used += (size_t)printf("(depth %zu) ", depth + 1);
    g_autofree char *position = frame_source_position(frame);
    g_autofree char *name = g_strconcat(frame->name, frame->is_inferred ? INFERRED_MARK : "", NULL);
    print_name(used, name, position);
    if (--printer->lines_left == 0)
        print_line(STYLE_FAINT, "'ghc-spy report --tree' shows all of it");
    return true;
}

void report_print_tree(const Report *report, double min_percent, size_t lines) {
    g_autofree char *title = g_strdup_printf("call tree, down to %g%%", min_percent);
    g_autoptr(GArray) beside_path = g_array_new(false, false, sizeof(uint32_t));
    print_titles(report, title);
    call_tree_visit(
        report->main.summary->tree,
        (TreeVisitor){&(TreePrinter){report, min_percent, lines, beside_path}, print_node});
}

static void print_calls(const Report *report, const char *title, GArray *owned, size_t limit) {
    g_autoptr(GArray) rows = owned;
    const ReportColumn *column = &report->main;
    print_heading("%6s %7s %10s  %s", "of it", "total", unit_title(unit_of(column)), title);
    for (guint i = 0; i < MIN(rows->len, limit); i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        g_autofree char *position = frame_source_position(row->frame);
        g_autofree char *figures = g_strdup_printf(
            "%5.1f%% %s %10s  ", percent_of(row->total, report->subject->total),
            spell_share(share(column, row->total), totals_is_lower_bound(row), 7).text,
            spell_weight(row->total, unit_of(column)).text);
        fputs(figures, stdout);
        print_name(text_columns(figures), row->name, position);
    }
}

void report_print_function(const Report *report, size_t limit) {
    const CallTree *tree = report->main.summary->tree;
    print_titles(report, "function");
    print_pair(report, &(Pair){*report->subject});
    print_calls(report, "callers", totals_callers(tree, BY_FUNCTION, report->subject->name), limit);
    print_calls(report, "callees", totals_callees(tree, BY_FUNCTION, report->subject->name), limit);
}
