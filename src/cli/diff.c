#include "cli/commands.h"
#include "cli/reading.h"

#include "analysis/query/probe_gaps.h"
#include "analysis/query/selection_check.h"
#include "base/files.h"
#include "base/log.h"
#include "cli/result.h"
#include "profile/amounts.h"
#include "view/diff/comparison_view.h"

#define EXIT_GREW 3
#define MOST_RUNS 1000
#define SEPARATOR "vs"
// What `agent --output-dir` calls its files, which are intervals of one run.
#define INTERVAL_PATTERN "ghc-spy-????????T??????.???Z*.eventlog"

typedef struct {
    ReadingSettings reading;
    ComparisonOptions shown;
    Basis basis;
    Moment from[SIDE_COUNT];
    Moment to[SIDE_COUNT];
    bool json;
    const char *output;
} Settings;

static bool parse_gate(const Option *option, const char *text, void *field, GError **error) {
    ComparisonOptions *shown = field;
    shown->has_gate = true;
    return parse_real(option, text, &shown->gate_percent, error);
}

#define FIELD(name) offsetof(Settings, name)

static const Option options[] = {
    {"by", 0, "function|module|package|owner", parse_choice, FIELD(shown.key),
     "what to compare (function)", BY_FUNCTION},
    {"limit", 'n', "ROWS", parse_count, FIELD(shown.limit),
     "show this many that grew, and that shrank", 1, 1e9},
    {"fail-above", 0, "PERCENT", parse_gate, FIELD(shown),
     "exit 3 if the total grew by more, and beyond noise", 0, 1e6},
    {"per", 0, "run|span|second", parse_choice, FIELD(basis),
     "compare the cost of each (run, if the programs ran to their end)", PER_RUN},
    {"before-from", 0, "TIME", parse_moment, FIELD(from[BEFORE]), "--from for the first side only"},
    {"before-to", 0, "TIME", parse_moment, FIELD(to[BEFORE]), "--to for the first side only", 1},
    {"after-from", 0, "TIME", parse_moment, FIELD(from[AFTER]), "--from for the second side only"},
    {"after-to", 0, "TIME", parse_moment, FIELD(to[AFTER]), "--to for the second side only", 1},
    {"json", 0, NULL, parse_flag, FIELD(json), "print JSON"},
    {"output", 'o', "FILE", parse_string, FIELD(output),
     "also write a differential page (.html) or picture (.svg)"},
    {0},
};

static bool has_own_ranges(const Settings *settings) {
    return settings->from[BEFORE].kind || settings->from[AFTER].kind || settings->to[BEFORE].kind ||
           settings->to[AFTER].kind;
}

// A directory is otherwise read as one recording, but the gate needs to see how its runs differ.
static void add_paths(GPtrArray *paths, const char *operand, bool wants_runs) {
    guint earlier = paths->len;
    if (g_file_test(operand, G_FILE_TEST_IS_DIR)) {
        g_autoptr(GPtrArray) names = list_directory(OWN_ROOT, operand);
        FOR_EACH (const char *, name, names) {
            if (g_pattern_match_simple("*.eventlog", name) &&
                !g_pattern_match_simple(INTERVAL_PATTERN, name))
                g_ptr_array_add(paths, g_build_filename(operand, name, NULL));
        }
    }
    if (!wants_runs && paths->len > earlier + 1)
        log_notice("the %u recordings in %s are added up; to compare means of runs, write "
                   "'BEFORE " SEPARATOR " AFTER'",
                   paths->len - earlier, operand);
    if (!wants_runs)
        g_ptr_array_set_size(paths, (int)earlier);
    if (paths->len == earlier)
        g_ptr_array_add(paths, g_strdup(operand));
}

// Gives the paths of both sides, and how many of them come before.
static bool list_paths(const Settings *settings, char **operands, GPtrArray *paths, guint *before,
                       GError **error) {
    guint count = g_strv_length(operands);
    guint separator = 1;
    while (count > 2 && separator < count && strcmp(operands[separator], SEPARATOR) != 0)
        separator++;
    if (count == 1 && !has_own_ranges(settings))
        return fail_as(error, ERROR_USAGE,
                       "an argument is missing; use 'ghc-spy diff BEFORE AFTER', or give one "
                       "recording with --before-to and --after-from");
    if (count > 2 && separator + 1 >= count)
        return fail_as(
            error, ERROR_USAGE,
            "it is not clear which of the %u recordings come before; write 'BEFORE... " SEPARATOR
            " AFTER...'",
            count);
    bool wants_runs = settings->shown.has_gate || count > 2;
    for (guint i = 0; i < separator; i++)
        add_paths(paths, operands[i], wants_runs);
    *before = paths->len;
    for (guint i = count > 2 ? separator + 1 : count - 1; i < count; i++)
        add_paths(paths, operands[i], wants_runs);
    return true;
}

static bool open_run(const Settings *settings, const char *path, int side, GArray *sources,
                     GError **error) {
    ReadingSettings reading = settings->reading;
    reading.symbols.may_not_apply = true;
    reading.from = settings->from[side].kind ? settings->from[side] : reading.from;
    reading.to = settings->to[side].kind ? settings->to[side] : reading.to;
    g_array_set_size(sources, sources->len + 1);
    Source *source = &g_array_index(sources, Source, sources->len - 1);
    reading.skips_build_tools = true;
    if (!reading_open_unchecked(&reading, path, source, error))
        return false;
    // The recordings may list the same events in different orders.
    source_find_event(source, source_event(&g_array_index(sources, Source, 0))->name, source);
    if (!settings->shown.has_gate)
        return true;
    // A run that was cut short, or did not happen, must not pass as a fast one. No throws at all is
    // a true result, if a Haskell program ran.
    if (source->recording->damage)
        return fail(error, "the gate cannot judge a part of a run, such as %s; record it again",
                    path);
    const EventInfo *event = source_event(source);
    bool is_counted = event->unit == UNIT_EVENTS && check_source(event);
    if (source->recording->sample_counts[source->event] == 0 &&
        !(is_counted && source->recording->figures->len > 0))
        return fail(error,
                    "%s has no samples, so the gate has nothing to judge; record a longer run",
                    path);
    ProbeGaps gaps = probe_gaps_of(source, event->name);
    if (gaps.length > 0 && event->unit != UNIT_BYTES)
        return fail(error,
                    "in %s the probe was armed only %.1f%% of the time, so the gate cannot know "
                    "the count; start the program directly, and record with '--probe-budget 100'",
                    path, gaps.armed_percent);
    uint64_t lost = source_lost(source);
    // A few among many samples are within the noise.
    return lost == 0 || source_lost_weight(source) > 0 || event->unit == UNIT_BYTES ||
           (source_grain(source) &&
            lost * lost <= source->recording->sample_counts[source->event]) ||
           fail(error,
                "%s has lost %s samples, which the gate cannot make up for; record again with a "
                "lower -F or a smaller --max-stack",
                path, spell_count(lost).text);
}

typedef struct {
    const Settings *settings;
    const Comparison *comparison;
} Drawing;

static bool is_page(const char *path) {
    const Format *format = format_of_path(path);
    return format && format->write == export_html;
}

static bool draw(void *context, FILE *out, GError **error) {
    const Drawing *drawing = context;
    if (is_page(drawing->settings->output))
        comparison_write_page(drawing->comparison, &drawing->settings->shown, out);
    else
        comparison_write_svg(drawing->comparison, out);
    return true;
}

static bool check_gate(const Comparison *comparison, double percent, GError **error) {
    const Measure *total = &comparison->measures[MEASURE_TOTAL];
    if (comparison->lacks_spans)
        return fail(error, "markers were watched only part of the time, so the gate cannot tell "
                           "how much work each run did; judge one kind of span with '--span "
                           "LABEL', or give '--per run' if all did the same work");
    const char *blind_spot = comparison_blind_spot(comparison);
    if (blind_spot && comparison_verdict(comparison, percent) != GATE_FAILED)
        return fail(error, "the gate cannot pass the second side: %s; record it again", blind_spot);
    // Or a gate on a function that has since been renamed would pass for ever.
    return total->means[AFTER] > 0 || total->unit == UNIT_EVENTS ||
           fail(error, "the selection holds no samples of the second side, so the gate has nothing "
                       "to judge; widen it, or record longer runs");
}

static int compare(const Settings *settings, const Runs *sides, GError **error) {
    g_auto(Comparison) comparison = {0};
    if (!comparison_prepare(&comparison, sides, settings->basis,
                            has_own_ranges(settings) ? PER_SECOND : PER_RUN, error) ||
        (settings->shown.has_gate &&
         !check_gate(&comparison, settings->shown.gate_percent, error)) ||
        (settings->output &&
         !result_write(settings->output, false, draw, &(Drawing){settings, &comparison}, error)))
        return 0;
    if (g_strcmp0(settings->output, "-") != 0)
        (settings->json ? comparison_print_json : comparison_print_text)(&comparison,
                                                                         &settings->shown);
    return settings->shown.has_gate &&
                   comparison_verdict(&comparison, settings->shown.gate_percent) == GATE_FAILED
               ? EXIT_GREW
               : 0;
}

static int compare_starts(const void *a, const void *b) {
    return COMPARE(((const Source *)a)->recording->info.wall_start,
                   ((const Source *)b)->recording->info.wall_start);
}

static int run(void *pointer, char **operands, GError **error) {
    const Settings *settings = pointer;
    const Format *format = settings->output ? format_of_path(settings->output) : NULL;
    if (format && format->write != export_svg && format->write != export_html)
        return fail_as(error, ERROR_USAGE,
                       "diff writes only a page or SVG; name the file FILE.html or FILE.svg");
    if (settings->reading.program_log)
        return fail_as(error, ERROR_USAGE,
                       "--eventlog fits only one run; give it to each 'ghc-spy record' instead");
    result_protect_symbols(&settings->reading.symbols);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    guint before = 0;
    if (!list_paths(settings, operands, paths, &before, error))
        return 0;
    g_autoptr(GArray) sources = ARRAY_OF(Source, (GDestroyNotify)source_clear);
    for (guint i = 0; i < paths->len; i++) {
        if (!open_run(settings, paths->pdata[i], i < before ? BEFORE : AFTER, sources, error))
            return 0;
    }
    Source *all = (Source *)sources->data;
    qsort(all, before, sizeof *all, compare_starts);
    qsort(all + before, sources->len - before, sizeof *all, compare_starts);
    selection_check(all, sources->len);
    return compare(settings, (Runs[]){{all, before}, {all + before, sources->len - before}}, error);
}

const Command diff_command = {
    "diff",
    "Say what grew and what shrank between recordings",
    "BEFORE AFTER | BEFORE... " SEPARATOR " AFTER...",
    "ghc-spy diff old.eventlog new.eventlog -o change.html\n"
    "ghc-spy diff --fail-above 5% old/*.eventlog " SEPARATOR " new/*.eventlog\n"
    "ghc-spy diff /var/lib/ghc-spy --before-to 14:00 --after-from 14:05",
    1,
    MOST_RUNS,
    {{"Options", options}, READING_GROUPS(Settings, reading)},
    sizeof(Settings),
    run,
};
