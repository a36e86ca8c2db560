// Puts the parts of a text report in order: findings, what was recorded, and then the tables.
#include "view/report/sections.h"

#include "analysis/heap/following.h"
#include "analysis/query/probe_gaps.h"
#include "profile/amounts.h"
#include "view/report/census_view.h"
#include "view/report/collector_view.h"
#include "view/report/heap_growth_view.h"
#include "view/report/interval_listing.h"
#include "view/report/locks_view.h"
#include "view/report/peers_view.h"
#include "view/report/probes_view.h"
#include "view/report/spans_view.h"
#include "view/terminal.h"

#define TREE_MIN_PERCENT 1.0
#define OVERVIEW_TREE_MIN_PERCENT 5.0

enum {
    SCREEN_FINDING_LINES = 22,
    SCREEN_FUNCTIONS = 10,
    OVERVIEW_FUNCTIONS = 12,
    OVERVIEW_CALLERS = 6,
    OVERVIEW_ROWS = 5,
    OVERVIEW_SPANS = 8,
    OVERVIEW_LOCKS = 3,
    OVERVIEW_OBJECTS = 3,
    OVERVIEW_CHAINS = 3,
    OVERVIEW_TREE_LINES = 20,
    FULL_ROWS = 40,
};

// As many as take half of the screen, and at least one.
static guint count_findings_that_fit(const GArray *findings) {
    size_t lines = 0;
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        size_t problem = strlen("Finding 1 (): ") + strlen(finding->id) + strlen(finding->problem);
        lines += problem / SCREEN_COLUMNS + strlen(finding->remedy) / SCREEN_COLUMNS + 3;
        if (lines > SCREEN_FINDING_LINES)
            return MAX(i, 1);
    }
    return findings->len;
}

static void print_findings(const GArray *findings, guint limit) {
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        if (i >= limit) {
            g_string_append_printf(others, "%s%s", i > limit ? ", " : "", finding->id);
            continue;
        }
        print_line(STYLE_HOT, "Finding %u (%s): %s", i + 1, finding->id, finding->problem);
        print_line(STYLE_HEADING, "  %s", finding->remedy);
        putchar('\n');
    }
    if (others->len == 0)
        return;
    print_name((size_t)printf("--full has %u more: ", findings->len - limit), others->str, NULL);
    putchar('\n');
}

static void print_chains(const Summary *summary) {
    g_autoptr(GPtrArray) chains = deep_chains_sorted(summary->chains);
    for (guint i = 0; i < MIN(chains->len, OVERVIEW_CHAINS); i++) {
        const DeepChain *chain = chains->pdata[i];
        double share = percent_of(chain->weight, summary->weight);
        if (share < 1)
            break;
        if (i == 0)
            print_heading("%6s  deep chain", "total");
        screen_row();
        g_autofree char *note = deep_chain_describe(chain);
        print_line(STYLE_PLAIN, "%5.1f%%  %s, up to %s deep, %s", share, chain->function,
                   spell_count(chain->deepest).text, note);
    }
}

// With several events, what each of them tells is shown, unless one was asked for.
// Sets the table's worth too.
static bool begins(const Report *report, const ReportOptions *options, const char *event) {
    bool is_chosen = event_is(source_event(report->source), event);
    screen_set_worth(is_chosen ? WORTH_CHOSEN : WORTH_ANALYSES);
    return is_chosen || !options->has_one_event;
}

static size_t rows_of(const ReportOptions *options, size_t usual) {
    return options->limit ? options->limit : usual;
}

// What a recording tells beside its stacks.
static void print_analyses(const Report *report, const ReportOptions *options) {
    // The first screen of a census has a tree of its holders.
    if (begins(report, options, HEAP_EVENT))
        heap_growth_print(report->source, !report_is_one_screen(options) ||
                                              !source_traits(report->source)->has_retainers);
    spans_print(report->source, rows_of(options, OVERVIEW_SPANS));
    if (begins(report, options, EVENT_IO))
        peers_print(report->source, rows_of(options, OVERVIEW_ROWS));
    if (begins(report, options, EVENT_GC) && !selector_picks_stacks(report->source->selector))
        pauses_print(report->source, rows_of(options, OVERVIEW_ROWS));
    if (begins(report, options, EVENT_EXCEPTIONS))
        exceptions_print(report->source, rows_of(options, OVERVIEW_FUNCTIONS));
}

static void print_functions(const Report *report, const ReportOptions *options, bool has_own_code) {
    const Summary *summary = report->main.summary;
    screen_set_worth(has_own_code ? WORTH_OTHER_CODE : WORTH_OWN_CODE);
    if (report_is_one_screen(options))
        report_print_other_code(report, SCREEN_FUNCTIONS, has_own_code);
    else
        report_print_table(report, BY_FUNCTION, rows_of(options, OVERVIEW_FUNCTIONS), true);
    screen_set_worth(WORTH_OTHER_CODE);
    report_print_inferred(report, rows_of(options, OVERVIEW_CALLERS));
    screen_set_worth(
        MAX(percent_of(summary->by_activity[ACTIVITY_GC], summary->weight), WORTH_DETAIL / 2.0));
    collector_print(summary, source_event(report->source)->unit,
                    rows_of(options, OVERVIEW_OBJECTS));
    if (begins(report, options, EVENT_WALL))
        locks_print(report->source, rows_of(options, OVERVIEW_LOCKS));
    screen_set_worth(WORTH_DETAIL);
    print_chains(summary);
}

static void print_other_tables(const Report *report, const ReportOptions *options) {
    const EventTraits *traits = source_traits(report->source);
    size_t rows = rows_of(options, OVERVIEW_ROWS);
    if (!traits->ends_in_reasons) {
        report_print_table(report, BY_MODULE, rows, true);
        report_print_table(report, BY_PACKAGE, rows, true);
    }
    if (traits->has_retainers)
        return;
    report_print_owners(report, true, rows, 3);
    report_print_tree(report,
                      options->min_percent > 0 ? options->min_percent : OVERVIEW_TREE_MIN_PERCENT,
                      OVERVIEW_TREE_LINES);
}

static void print_advice(const Report *report, const ReportOptions *options) {
    bool is_of_spans = source_traits(report->source)->is_of_spans;
    screen_keep();
    if (report->advice->len > 0 || is_of_spans || report_is_one_screen(options))
        putchar('\n');
    FOR_EACH (const char *, line, report->advice)
        print_line(STYLE_COOL, "%s", line);
    if (is_of_spans)
        print_line(STYLE_COOL,
                   "For the code that a route runs, read -e cpu or -e wall with --span ROUTE.");
    if (report_is_one_screen(options))
        print_line(STYLE_FAINT,
                   "--full shows every table; --tree, --by and --callers NAME show one.");
}

static void print_overview(const Report *report, const ReportOptions *options) {
    const EventTraits *traits = source_traits(report->source);
    bool has_code = !traits->is_of_spans && !traits->has_retainers;
    screen_set_worth(WORTH_OWN_CODE);
    // A pause has no stack but that of a thread that it waited for.
    bool has_own_code = has_code && traits->total != TOTAL_COLLECTIONS &&
                        report_print_own_code(report, rows_of(options, SCREEN_FUNCTIONS));
    print_analyses(report, options);
    screen_set_worth(WORTH_OTHER_CODE);
    report_print_owners(report, false, rows_of(options, OVERVIEW_ROWS), 2);
    screen_set_worth(WORTH_CHOSEN);
    if (traits->has_retainers)
        census_print(report->source, options->limit);
    if (has_code)
        print_functions(report, options, has_own_code);
    if (!traits->is_of_spans && !report_is_one_screen(options))
        print_other_tables(report, options);
    print_advice(report, options);
}

static const char *explain_emptiness(const Source *source) {
    if (source->recording->sample_counts[source->event] > 0)
        return source_traits(source)->follows_objects && !selector_picks_stacks(source->selector)
                   ? "Nothing that was followed is still alive."
                   : "The selection holds no samples; widen it.";
    if (source_traits(source)->follows_objects)
        return following_has_ended(source) ? "Use -e heap for this program."
                                           : "Only a major collection shows what is alive, and "
                                             "none was seen. Record for longer.";
    if (source_traits(source)->needs_running)
        return "There are no samples. If the program was waiting, try 'record -e wall' or 'dump'.";
    if (source_traits(source)->is_of_spans)
        return "It served no plain HTTP/1 request while it was recorded.";
    if (source_is_lower_bound(source))
        return "It was not seen, but may have happened while the probe was off.";
    return source_event(source)->interval || source_traits(source)->is_snapshot
               ? "There are no samples. Record for longer."
               : "It did not happen while the program was recorded.";
}

void report_print_log_text(const Source *source, const ReportOptions *options) {
    const Recording *recording = source->recording;
    print_name(0, recording->main_process.command ? recording->main_process.command : "eventlog",
               recording->main_process.runtime);
    print_line(STYLE_PLAIN,
               "The program's own log of %s. It has no samples; 'ghc-spy record --eventlog FILE' "
               "adds it to some.",
               spell_time(source_duration(source)).text);
    spans_print(source, options->limit ? options->limit : FULL_ROWS);
    pauses_print(source, OVERVIEW_ROWS);
}

void report_print_text(const Report *report, const ReportOptions *options) {
    if (report_is_one_screen(options))
        screen_open();
    print_findings(report->findings, report_is_one_screen(options)
                                         ? count_findings_that_fit(report->findings)
                                         : G_MAXUINT);
    report_print_head(report);
    size_t limit = options->limit ? options->limit : FULL_ROWS;
    if (report->main.summary->weight == 0) {
        const Recording *recording = report->source->recording;
        if (selector_selection(report->source->selector)->from >= MAX(recording->duration, 1))
            print_line(STYLE_COOL,
                       "The selection holds no samples: --from is past the end of the recording, "
                       "which lasts %s. A time of day needs a colon, as in 14:05.",
                       spell_time(recording->duration).text);
        else
            print_line(STYLE_COOL, "%s", explain_emptiness(report->source));
        print_analyses(report, options);
    } else if (report->subject)
        report_print_function(report, limit);
    else if (options->only_tree)
        report_print_tree(report,
                          options->min_percent > 0 ? options->min_percent : TREE_MIN_PERCENT,
                          options->limit ? options->limit : SIZE_MAX);
    else if (options->table == TABLE_ALL)
        print_overview(report, options);
    else if (options->table == TABLE_INTERVALS)
        interval_listing_print(report->source, options->limit);
    else if (options->table >= TABLE_THREADS)
        report_print_owners(report, options->table == TABLE_THREADS, limit, 0);
    else
        report_print_table(report, (TotalsKey)(options->table - TABLE_FUNCTIONS), limit, false);
    screen_close();
}
