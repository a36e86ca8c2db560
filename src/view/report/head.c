#include "view/report/sections.h"

#include "analysis/query/probe_gaps.h"
#include "analysis/runtime/endings.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "view/terminal.h"

#define SHOWN_ENDINGS 2

static void print_split(const Report *report) {
    const Summary *summary = report->main.summary;
    g_autoptr(GString) line = g_string_new(NULL);
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        uint64_t weight = summary->by_activity[activity];
        if (weight || activity != ACTIVITY_WAITING)
            g_string_append_printf(line, "%s%s %.1f%%", activity ? "  " : "",
                                   activity_title(activity), percent_of(weight, summary->weight));
        // Otherwise the kernel's share here would seem to contradict its row in the tables.
        if (activity == ACTIVITY_GC && summary->gc_in_kernel &&
            selector_selection(report->source->selector)->raw)
            g_string_append_printf(line, " (%.1f%% in the kernel)",
                                   percent_of(summary->gc_in_kernel, summary->weight));
    }
    if (report->main.lost)
        g_string_append_printf(line, "  lost %.1f%%",
                               percent_of(report->main.lost, summary->weight));
    print_line(STYLE_HEADING, "%s", line->str);
}

static void print_date(const Report *report) {
    const Recording *recording = report->source->recording;
    Interval extent = source_extent(report->source);
    g_autoptr(GString) line = g_string_new(NULL);
    if (recording->info.wall_start)
        g_string_printf(line, "From %s",
                        spell_date(recording->info.wall_start + extent.start).text);
    if (recording->info.wall_start && extent.end - extent.start >= 60 * SECOND)
        g_string_append_printf(line, " to %s",
                               spell_date(recording->info.wall_start + extent.end).text);
    g_autofree char *events = profile_info_event_list(&recording->info, ", ");
    if (recording->info.event_count > 1)
        g_string_append_printf(line, "%s-e chooses among %s", line->len ? "; " : "", events);
    if (line->len)
        print_line(STYLE_PLAIN, "%s", line->str);
}

static void describe_weight(GString *line, const ReportColumn *column) {
    const Source *source = &column->source;
    const Summary *summary = column->summary;
    const EventTraits *traits = source_traits(source);
    g_autofree char *noun = event_noun(source_event(source), summary->weight);
    Amount weight = spell_weight(summary->weight, source_event(source)->unit);
    uint64_t duration = source_duration(source);
    if (traits->is_snapshot && summary->counts.kept == 0)
        g_string_printf(line, "No census of %s in %s", traits->subject, spell_time(duration).text);
    else if (traits->is_snapshot)
        g_string_printf(line, "%s%s %s in the census at %s of %s",
                        source_is_lower_bound(source) ? "At least " : "", weight.text, noun,
                        spell_time(summary->latest).text,
                        spell_time(source->recording->duration).text);
    else
        g_string_printf(line, "%s sample%s over %s: %s%s %s",
                        spell_count(summary->counts.kept).text, plural(summary->counts.kept),
                        spell_time(duration).text, source_is_lower_bound(source) ? "at least " : "",
                        weight.text, noun);
    if (traits->total == TOTAL_CPU)
        g_string_append_printf(line, ", %.1f%% of one core", percent_of(summary->weight, duration));
    else if (traits->total == TOTAL_THREADS && !selector_selection(source->selector)->raw)
        g_string_append(line, " but idle I/O and timer managers");
}

static void print_extent(const ReportColumn *column) {
    const SampleCounts *counts = &column->summary->counts;
    g_autoptr(GString) line = g_string_new(NULL);
    describe_weight(line, column);
    const uint64_t faults[] = {source_lost(&column->source), counts->by_status[STACK_TRUNCATED],
                               counts->by_status[STACK_BROKEN]};
    const char *const names[] = {"lost", "truncated", "broken"};
    for (size_t i = 0; !source_traits(&column->source)->has_retainers && i < G_N_ELEMENTS(faults);
         i++) {
        if (faults[i])
            g_string_append_printf(line, "; %s %s", spell_count(faults[i]).text, names[i]);
    }
    append_broken_reasons(line, counts);
    print_line(STYLE_PLAIN, "%s", line->str);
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
    const Productivity *productivity = &report->productivity;
    if (productivity->is_known)
        g_string_append_printf(line, "; GC time %s", spell_time(productivity->gc_time).text);
    if (productivity->is_known && productivity->stalled_time)
        g_string_append_printf(line, ", and %s waiting for threads to stop",
                               spell_time(productivity->stalled_time).text);
    if (productivity->is_known)
        g_string_append_printf(line, ", productivity %.1f%%", productivity->percent);
    if (runtime->values[FIGURE_PEAK_HEAP_BYTES])
        g_string_append_printf(line, "; peak heap %s",
                               spell_bytes(runtime->values[FIGURE_PEAK_HEAP_BYTES]).text);
    // The runtime measures live data only at major collections, so a later census can find more.
    Source heap;
    if (runtime->values[FIGURE_PEAK_LIVE_BYTES] &&
        !source_find_event(report->source, HEAP_EVENT, &heap))
        g_string_append_printf(line, ", peak live %s",
                               spell_bytes(runtime->values[FIGURE_PEAK_LIVE_BYTES]).text);
    print_line(STYLE_PLAIN, "%s", line->str);
}

// As the options that would give them.
static void print_settings(const Report *report) {
    const MetricSet *settings = report->settings;
    if (!settings)
        return;
    const Metric *collector = metric_set_find(settings, "collector");
    const Metric *allowed = metric_set_find(settings, "rts_options");
    g_autoptr(GString) line = g_string_new("Runtime:");
    uint64_t nursery = metric_set_value(settings, "nursery_bytes");
    if (metric_set_value(settings, "threaded"))
        g_string_append_printf(line, " -N%" PRIu64 " -I%g",
                               metric_set_value(settings, "capabilities"),
                               seconds_of(metric_set_value(settings, "idle_gc_nanoseconds")));
    g_string_append_printf(line, " -A%" PRIu64 "%c", nursery / (nursery % MIB ? KIB : MIB),
                           nursery % MIB ? 'k' : 'm');
    if (metric_set_value(settings, "cpus"))
        g_string_append_printf(line, " on %" PRIu64 " CPU%s", metric_set_value(settings, "cpus"),
                               plural(metric_set_value(settings, "cpus")));
    if (metric_set_value(settings, "cpu_quota_percent"))
        g_string_append_printf(line, " with a quota of %g",
                               (double)metric_set_value(settings, "cpu_quota_percent") / 100);
    if (metric_set_value(settings, "memory_limit_bytes"))
        g_string_append_printf(line, ", in at most %s",
                               spell_bytes(metric_set_value(settings, "memory_limit_bytes")).text);
    g_string_append(line, metric_set_value(settings, "threaded") ? "" : ", not threaded");
    if (collector)
        g_string_append_printf(line, ", %s%s collector",
                               metric_set_value(settings, "parallel_gc") ? "parallel " : "",
                               or_empty(collector->text));
    if (allowed)
        g_string_append_printf(line, ", -rtsopts=%s", or_empty(allowed->text));
    print_line(STYLE_PLAIN, "%s", line->str);
}

static void print_sparks(const MetricSet *sparks) {
    if (!sparks || metric_set_sum(sparks) == 0)
        return;
    g_autoptr(GString) line = g_string_new("Sparks since the program began:");
    for (guint i = 0; i < sparks->rows->len; i++) {
        const Metric *row = &g_array_index(sparks->rows, Metric, i);
        g_string_append_printf(line, "%s %s %s", i ? "," : "", spell_count(row->value).text,
                               g_strcmp0(row->name, "gcd") == 0 ? "GC'd" : or_empty(row->name));
    }
    print_line(STYLE_PLAIN, "%s", line->str);
}

// Of many processes, only those that ended badly are worth a line.
static void print_endings(const Source *source) {
    g_autoptr(GArray) endings = endings_of(source);
    for (guint i = 0; i < MIN(endings->len, SHOWN_ENDINGS); i++) {
        const Ending *ending = &g_array_index(endings, Ending, i);
        g_autofree char *sentence = ending_describe(ending);
        if (ending_is_abnormal(ending) || endings->len == 1)
            print_line(ending_is_abnormal(ending) ? STYLE_HOT : STYLE_PLAIN, "%s", sentence);
    }
}

static void print_programs(const GPtrArray *programs) {
    if (!programs)
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_copy((GPtrArray *)programs, NULL, NULL);
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    print_line(STYLE_PLAIN, "This is about %s, and not the build tools; '--by process' lists all.",
               list);
}

void report_print_head(const Report *report) {
    const Recording *recording = report->source->recording;
    if (!source_traits(report->source)->lacks_activities && !recording->sees_only_haskell)
        print_split(report);
    print_name(0, recording->info.target ? recording->info.target : "profile",
               recording_process_count(recording) > 1 ? NULL : recording->main_process.runtime);
    print_programs(report->source->programs);
    print_date(report);
    print_extent(&report->main);
    if (report->beside.summary)
        print_extent(&report->beside);
    if (report->left_out)
        print_line(STYLE_PLAIN, "%s", report->left_out);
    print_endings(report->source);
    print_runtime(report);
    print_settings(report);
    print_sparks(report->sparks);
    FOR_EACH (const char *, warning, report->warnings)
        print_line(STYLE_HOT, "%s", warning);
}
