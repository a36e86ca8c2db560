#include "view/report/report.h"

#include "analysis/heap/following.h"
#include "analysis/query/probe_gaps.h"
#include "analysis/threads/idle_threads.h"
#include "profile/abridge.h"
#include "profile/amounts.h"
#include "profile/wait_frames.h"

#define FEWEST_STEPS_OF_STRETCH 5
#define LOW_NAMED_PERCENT 70
#define LOW_CPU_PERCENT 15
#define MUCH_IO_PERCENT 30
#define MANY_CUT_PERCENT 5
#define NOTABLE_PEAK 1.1 // times the census that is shown
#define FEWEST_SAMPLES_FOR_ADVICE 20

static ReportColumn finished(ReportColumn column) {
    column.lost = source_add_lost(&column.source, column.summary->tree);
    column.summary->weight += column.lost;
    call_tree_finish(column.summary->tree, HEAVIEST_FIRST);
    return column;
}

static ReportColumn column_of(Source source, bool keeps_frames) {
    ReportColumn column = {source, summary_create()};
    (keeps_frames ? source_replay : source_replay_charged)(&source,
                                                           summary_consumer(column.summary));
    return finished(column);
}

// Someone who has chosen threads or frames is shown those, and so is someone whose program does
// nothing but idle.
static bool leave_out_idle_threads(Report *report, const ReportOptions *options) {
    const Source *source = report->source;
    const Selection *selection = selector_selection(source->selector);
    if (!report_is_one_screen(options) || source_traits(source)->total != TOTAL_THREADS ||
        selector_picks_stacks(source->selector) || selection->raw || selection->hide ||
        selection->only)
        return false;
    g_autoptr(IdleThreads) idle = idle_threads_find(source);
    Summary *summary = summary_create();
    idle_threads_replay_others(idle, summary_consumer(summary));
    if (summary->by_activity[ACTIVITY_WAITING] == 0 &&
        summary->counts.kept < FEWEST_SAMPLES_FOR_ADVICE) {
        summary_destroy(summary);
        return false;
    }
    report->main = finished((ReportColumn){*source, summary});
    report->left_out = idle_threads_describe(idle);
    return true;
}

static void warn_of_losses(Report *report, const ReportColumn *column) {
    notes_take(report->warnings, source_check_note(&column->source));
    uint64_t lost = source_lost(&column->source);
    uint64_t weight = source_lost_weight(&column->source);
    if (lost == 0)
        return;
    g_autofree char *effect =
        weight ? g_strdup_printf("They count as " LOST_FRAME ", %.1f%% of the total",
                                 percent_of(weight, column->summary->weight))
               : g_strdup("The figures here may be off by that much");
    notes_add(report->warnings,
              "%s sample%s of %s came faster than they could be read, and were lost. %s; record "
              "with a lower -F or a smaller --max-stack.",
              spell_count(lost).text, plural(lost), or_empty(source_event(&column->source)->name),
              effect);
}

static void warn_of_peak(Report *report) {
    const Source *source = report->source;
    CensusSize peak =
        source_traits(source)->is_snapshot ? source_largest_census(source) : (CensusSize){0};
    if ((double)peak.weight > NOTABLE_PEAK * (double)report->main.summary->weight)
        notes_add(report->warnings,
                  "This is not the largest census: that at %s has %s, and '--at peak' shows it.",
                  spell_time(peak.time).text,
                  spell_weight(peak.weight, source_event(source)->unit).text);
}

static void warn(Report *report) {
    const Summary *summary = report->main.summary;
    char *estimate = probe_gaps_note(report->source);
    report->is_estimated = estimate;
    notes_take(report->warnings, estimate);
    notes_take(report->warnings, marker_gaps_note(report->source));
    if (report->source->recording->damage)
        notes_add(report->warnings, "The recording %s; this report has what could be read.",
                  report->source->recording->damage);
    warn_of_losses(report, &report->main);
    warn_of_peak(report);
    following_add_notes(report->source, &summary->counts, report->warnings);
    if (report->beside.summary)
        warn_of_losses(report, &report->beside);
    double cut = percent_of(summary->counts.by_status[STACK_TRUNCATED], summary->counts.kept);
    if (source_traits(report->source)->has_retainers && cut > 0)
        notes_add(report->warnings,
                  "This census may be short of some objects; choose another with --at TIME.");
    else if (cut > MANY_CUT_PERCENT && summary->counts.kept >= FEWEST_SAMPLES_FOR_ADVICE)
        notes_add(report->warnings,
                  "%.0f%% of the stacks are cut short of their roots, so the totals of outer "
                  "functions are too low; record with a larger --max-stack, or a lower -F.",
                  cut);
    if (summary->tree->abridged)
        notes_add(report->warnings,
                  "The call tree has " LEFT_OUT_FRAME
                  " in the middle of %s very deep stacks. Each function's figures are exact; "
                  "'ghc-spy export -f folded' gives every frame.",
                  spell_count(summary->tree->abridged).text);
    const Selection *selection = selector_selection(report->source->selector);
    if ((selection->start_marker || selection->end_marker) &&
        !selector_picks_threads(report->source->selector) &&
        summary_haskell_thread_count(summary) > 1)
        notes_add(
            report->warnings,
            "--start and --end select a stretch of time, so the work of every thread in it is "
            "included; --span LABEL keeps only the thread between its own START and STOP.");
}

static void explain_inferred(Report *report) {
    FOR_EACH_ELEMENT (const TotalsRow, row, report->functions) {
        if (totals_is_lower_bound(row) &&
            percent_of(row->inferred, report->main.summary->weight) >= 1) {
            notes_add(report->advice, "A total with ≥ rests on inferred callers, and may be more; "
                                      "--no-inferred leaves those out.");
            return;
        }
    }
}

// A peer may be slow, or the kernel may be holding back a write. Only timing each wait tells which.
static void advise_on_waits(Report *report) {
    Source io;
    if (report->findings->len > 0 || source_find_event(report->source, EVENT_IO, &io))
        return;
    FOR_EACH_ELEMENT (const TotalsRow, row, report->functions) {
        if (strcmp(row->name, FRAME_WAITING_IO) == 0 &&
            percent_of(row->total, report->main.summary->weight) >= MUCH_IO_PERCENT)
            notes_add(report->advice, "'ghc-spy record -e wall,io' times each wait for I/O, and "
                                      "tells a slow peer from a missing TCP_NODELAY.");
    }
}

static void advise(Report *report) {
    advise_on_waits(report);
    const Summary *summary = report->main.summary;
    explain_inferred(report);
    Source wall;
    if (source_traits(report->source)->total == TOTAL_CPU && summary->weight > 0 &&
        report->findings->len == 0 && !selector_picks_stacks(report->source->selector) &&
        percent_of(summary->weight, source_duration(report->source)) < LOW_CPU_PERCENT &&
        !report->source->programs && report->runtime.is_known &&
        !source_find_event(report->source, EVENT_WALL, &wall))
        notes_add(report->advice,
                  "It mostly waited. If it is slow, 'ghc-spy record -e wall,io' shows what for.");
    if (summary->counts.kept < FEWEST_SAMPLES_FOR_ADVICE ||
        source_traits(report->source)->has_retainers)
        return;
    g_autofree char *names = name_shares_describe(&summary->names);
    if (names && name_shares_percent(&summary->names, NAMED_BY_SOURCE) < LOW_NAMED_PERCENT)
        notes_add(report->advice,
                  "Haskell code: %s. 'ghc-spy inspect BINARY' says how to get more names.", names);
}

// The runtime's own frames have no row in text, but someone who names one wants to see it.
static bool prepare_functions(Report *report, const ReportOptions *options, GError **error) {
    for (bool keeps_frames = options->is_json;; keeps_frames = true) {
        if (!leave_out_idle_threads(report, options))
            report->main = column_of(*report->source, keeps_frames);
        report->functions = totals_by(report->main.summary->tree, BY_FUNCTION);
        if (!options->function)
            return true;
        report->subject =
            totals_find_function(report->functions, options->function, keeps_frames ? error : NULL);
        if (report->subject || keeps_frames)
            return report->subject;
        g_array_unref(report->functions);
        summary_destroy(report->main.summary);
    }
}

bool report_prepare(Report *report, const Source *source, const ReportOptions *options,
                    GError **error) {
    *report = (Report){source, .warnings = notes_create(), .advice = notes_create()};
    if (!prepare_functions(report, options, error))
        return false;
    const char *other = source_traits(source)->beside;
    Source beside;
    if (!options->is_json && !options->has_one_event && !options->function && other &&
        source_find_event(source, other, &beside))
        report->beside = column_of(beside, false);
    // The runtime counts for a whole process, so its figures do not fit a part of one.
    if (!selector_picks_stacks(source->selector)) {
        report->runtime = runtime_totals_sum(source->recording->figures, source->selector);
        report->productivity = productivity_of(source);
    }
    // They are read about ten times a second, so they cannot be fitted to a much shorter stretch.
    if (source_duration(source) < source->recording->duration &&
        report->runtime.steps < FEWEST_STEPS_OF_STRETCH)
        report->runtime = (RuntimeTotals){0};
    report->settings = source_latest_metrics(source, "settings");
    report->sparks = source_latest_metrics(source, "sparks");
    report->findings = options->is_json || report_is_overview(options)
                           ? findings_of(source, report->advice)
                           : g_array_new(false, false, sizeof(Finding));
    warn(report);
    advise(report);
    return true;
}

void report_clear(Report *report) {
    g_clear_pointer(&report->left_out, g_free);
    g_clear_pointer(&report->functions, g_array_unref);
    g_clear_pointer(&report->findings, g_array_unref);
    g_clear_pointer(&report->warnings, g_ptr_array_unref);
    g_clear_pointer(&report->advice, g_ptr_array_unref);
    g_clear_pointer(&report->main.summary, summary_destroy);
    g_clear_pointer(&report->beside.summary, summary_destroy);
}
