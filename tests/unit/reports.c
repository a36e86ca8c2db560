// Reports and comparisons of recordings that are made here, so that every figure is known exactly.
#include "units.h"

#include "analysis/compare/changes.h"
#include "analysis/query/trend.h"
#include "base/clock.h"
#include "eventlog/recording_file.h"
#include "profile/abridge.h"
#include "profile/probe_frames.h"
#include "view/report/report.h"

#include <math.h>
#include <unistd.h>

typedef struct {
    char *path;
    ProfileInfo info;
    SampledProcess process;
    RecordingFile *file;
    Sink sink;
    GHashTable *locations; // by name
    uint64_t time;
} Draft;

static Draft *draft_create(const char *event, WeightUnit unit) {
    Draft *draft = g_new0(Draft, 1);
    draft->info = (ProfileInfo){.event_count = 1,
                                .events = {{text_new(event), unit, MILLISECOND, MILLISECOND}}};
    draft->process = (SampledProcess){1, 100, text_new("app"), .runtime = text_new("GHC")};
    draft->file = recording_file_create(g_file_open_tmp(NULL, &draft->path, NULL), "draft",
                                        &draft->info, (RecordingStyle){0});
    draft->sink = recording_writer_sink(draft->file->writer);
    draft->locations =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)location_destroy);
    return draft;
}

// "package:function" is Haskell code, "stg_..." the runtime's, "[...]" no code, and the rest C.
static Location *location_named(Draft *draft, const char *name) {
    Location *location = g_hash_table_lookup(draft->locations, name);
    if (location)
        return location;
    location = location_create_pseudo(g_hash_table_size(draft->locations) + 1, name);
    Frame *frame = location->frames;
    const char *colon = strchr(name, ':');
    frame->kind = colon                            ? FRAME_HASKELL
                  : *name == '['                   ? FRAME_PSEUDO
                  : g_str_has_prefix(name, "stg_") ? FRAME_RUNTIME
                                                   : FRAME_FOREIGN;
    frame->package = colon ? text_from_bytes(name, (size_t)(colon - name)) : NULL;
    location->is_stg = frame->kind == FRAME_HASKELL || frame->kind == FRAME_RUNTIME;
    g_hash_table_insert(draft->locations, (void *)frame->name, location);
    return location;
}

// Each sample weighs a millisecond, and takes one unless it is part of a census.
static void draft_add(Draft *draft, const char *frames, int count) {
    g_auto(GStrv) names = g_strsplit(frames, " ", -1);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    for (char **name = names; *name; name++)
        g_ptr_array_add(stack, location_named(draft, *name));
    for (int i = 0; i < count; i++) {
        draft->time += strcmp(draft->info.events[0].name, "heap") == 0 ? 0 : MILLISECOND;
        draft->sink.sample(
            draft->sink.context,
            &(Sample){draft->time, MILLISECOND, &draft->process, .haskell_thread = 1,
                      .activity = g_str_has_prefix(frames, "[GC]") ? ACTIVITY_GC : ACTIVITY_HASKELL,
                      .stack = (const Location *const *)stack->pdata, .depth = stack->len});
    }
}

static void draft_mark(Draft *draft, const char *text) {
    g_auto(Text) owned = text_new(text);
    draft->time += MICROSECOND;
    draft->sink.marker(draft->sink.context,
                       &(Marker){draft->time, owned, true, &draft->process, 1});
}

static Source draft_finish(Draft *draft, uint64_t lost, Selection selection) {
    recording_file_finish(draft->file, draft->time, &(Losses){{lost}}, NULL);
    recording_file_destroy(draft->file);
    Source source = {recording_open(draft->path, NULL)};
    source.selector = selector_create(&selection, source.recording->markers, false, NULL);
    unlink(draft->path);
    g_free(draft->path);
    g_hash_table_unref(draft->locations);
    profile_info_clear(&draft->info);
    sampled_process_clear(&draft->process);
    g_free(draft);
    return source;
}

// Such as "a=3 b=1", in milliseconds of self weight.
static char *table_of(const Source *source, TotalsKey key, bool is_json) {
    g_auto(Report) report = {0};
    report_prepare(&report, source, &(ReportOptions){.is_json = is_json}, NULL);
    g_autoptr(GArray) rows = totals_by(report.main.summary->tree, key);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        if (row->self || key != BY_FUNCTION)
            g_string_append_printf(text, "%s%s=%" PRIu64, i ? " " : "", row->name,
                                   row->self / MILLISECOND);
    }
    return g_string_free(text, false);
}

static char *mixed_table(Selection selection, uint64_t lost, TotalsKey key, bool is_json) {
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    draft_add(draft, "main:f base:map stg_ap_p_fast", 16);
    draft_add(draft, "[GC] collect evacuate", 8);
    draft_add(draft, "main:f stg_takeMVarzh", 4);
    draft_add(draft, "stg_ap_v", 2);
    draft_add(draft, "main:f", 1);
    g_auto(Source) source = draft_finish(draft, lost, selection);
    return table_of(&source, key, is_json);
}

UNIT_TEST(text_charges_the_runtime_to_its_caller_and_json_does_not) {
    const char *every_frame = "stg_ap_p_fast=16 evacuate=8 stg_takeMVarzh=4 stg_ap_v=2 main:f=1";
    CHECK_NEW_TEXT(mixed_table((Selection){0}, 0, BY_FUNCTION, false),
                   "base:map=16 [GC]=8 stg_takeMVarzh=4 stg_ap_v=2 main:f=1");
    CHECK_NEW_TEXT(mixed_table((Selection){0}, 0, BY_FUNCTION, true), every_frame);
    CHECK_NEW_TEXT(mixed_table((Selection){.raw = true}, 0, BY_FUNCTION, false), every_frame);
}

UNIT_TEST(selections_take_packages) {
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_ptr_array_add(own, (char *)"main");
    CHECK_NEW_TEXT(mixed_table((Selection){.only = own}, 0, BY_FUNCTION, true),
                   "main:f=21 [GC]=8 [other packages]=2");
    CHECK_NEW_TEXT(mixed_table((Selection){.focus = "^base$"}, 0, BY_FUNCTION, false),
                   "base:map=16");
    CHECK_NEW_TEXT(
        mixed_table((Selection){.hide = "^base$", .focus = "map"}, 0, BY_FUNCTION, false),
        "main:f=16");
}

UNIT_TEST(a_name_from_a_table_selects_its_function) {
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    draft_add(draft, "main:M(private)", 2);
    draft_add(draft, "main:f", 1);
    g_auto(Source) source = draft_finish(draft, 0, (Selection){.focus = "main:M(private)"});
    CHECK_NEW_TEXT(table_of(&source, BY_FUNCTION, true), "main:M(private)=2");
}

UNIT_TEST(a_process_is_no_package) {
    CHECK_NEW_TEXT(mixed_table((Selection){.grouping = GROUP_BY_PROCESS, .focus = "map"}, 0,
                               BY_PACKAGE, false),
                   "base=16 main=0");
}

UNIT_TEST(lost_samples_count_where_they_were_lost) {
    CHECK_NEW_TEXT(mixed_table((Selection){0}, 69, BY_FUNCTION, false),
                   "[lost]=69 base:map=16 [GC]=8 stg_takeMVarzh=4 stg_ap_v=2 main:f=1");
    CHECK_NEW_TEXT(mixed_table((Selection){.to = 11 * MILLISECOND}, 69, BY_FUNCTION, false),
                   "base:map=10");
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    draft_add(draft, "main:f", 30);
    g_auto(Source) source = draft_finish(draft, 10, (Selection){0});
    g_auto(Report) report = {0};
    report_prepare(&report, &source, &(ReportOptions){0}, NULL);
    CU_ASSERT_EQUAL(report.main.summary->weight, 40 * MILLISECOND);
    CU_ASSERT(report.warnings->len == 1 &&
              strstr(report.warnings->pdata[0], "25.0% of the total; record with a lower -F"));
}

UNIT_TEST(one_census_is_replayed) {
    Draft *draft = draft_create("heap", UNIT_BYTES);
    for (int census = 1; census <= 3; census++) {
        draft->time = (uint64_t)census * SECOND;
        draft_add(draft, "main:cache", census);
    }
    g_auto(Source) source = draft_finish(draft, 0, (Selection){0});
    CHECK_NEW_TEXT(table_of(&source, BY_FUNCTION, true), "main:cache=3");
    source.has_census_time = true;
    CHECK_NEW_TEXT(table_of(&source, BY_FUNCTION, true), "main:cache=1");
    source.census_time = 1900 * MILLISECOND;
    CHECK_NEW_TEXT(table_of(&source, BY_FUNCTION, true), "main:cache=2");
}

UNIT_TEST(live_data_is_never_above_its_peak) {
    RuntimeFigures figures = {
        .values = {[FIGURE_LIVE_BYTES] = 900, [FIGURE_PEAK_LIVE_BYTES] = 500}};
    g_autoptr(GArray) both = g_array_new(false, false, sizeof figures);
    g_array_append_vals(both, (RuntimeFigures[]){{0}, figures}, 2);
    CU_ASSERT_EQUAL(runtime_totals_sum(both, NULL).values[FIGURE_LIVE_BYTES], 500);
}

static void check_same_rows(GArray *owned_whole, GArray *owned_bounded) {
    g_autoptr(GArray) whole = owned_whole;
    g_autoptr(GArray) bounded = owned_bounded;
    for (guint i = 0; i < whole->len; i++) {
        const TotalsRow *row = &g_array_index(whole, TotalsRow, i);
        const TotalsRow *other = totals_find_function(bounded, row->name, NULL);
        CU_ASSERT(other && other->total == row->total);
        CU_ASSERT(other && other->self == row->self);
    }
}

UNIT_TEST(a_bounded_tree_stays_small_and_keeps_every_total) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    g_autoptr(CallTree) whole = call_tree_create(MERGE_BY_FUNCTION);
    g_autoptr(CallTree) bounded = call_tree_create_bounded(MERGE_BY_FUNCTION);
    g_auto(ShownStack) stack = {0};
    for (uint64_t sample = 1; sample <= 40; sample++) {
        stack.depth = 0;
        while (stack.depth < 20000) {
            // A few functions are in the middle of only some stacks.
            int letter = g_rand_int_range(random, 0, 30000) == 0
                             ? g_rand_int_range(random, 'v', 'z')
                             : g_rand_int_range(random, 'a', 'f');
            shown_stack_push(&stack, location_named(draft, (char[]){(char)letter, '\0'})->frames,
                             NULL);
        }
        call_tree_add(whole, stack.frames, stack.depth, sample);
        call_tree_add(bounded, stack.frames, stack.depth, sample);
    }
    call_tree_finish(whole, BY_NAME);
    call_tree_finish(bounded, BY_NAME);
    CU_ASSERT(whole->nodes->len > 790000 && bounded->nodes->len < 230000 && bounded->abridged > 25);
    check_same_rows(totals_by(whole, BY_FUNCTION), totals_by(bounded, BY_FUNCTION));
    Text rare = location_named(draft, "w")->frames->name;
    check_same_rows(totals_callers(whole, BY_FUNCTION, rare),
                    totals_callers(bounded, BY_FUNCTION, rare));
    G_GNUC_UNUSED g_auto(Source) unused = draft_finish(draft, 0, (Selection){0});
}

// Each of the spans takes `cost` samples.
static Source run_of(int spans, int cost) {
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    for (int i = 0; i < spans; i++) {
        draft_mark(draft, "START request");
        draft_add(draft, "main:serve", cost);
        draft_mark(draft, "STOP request");
    }
    return draft_finish(draft, 0, (Selection){0});
}

static Verdict verdict_on(const int *before, const int *after, size_t count) {
    Source sources[SIDE_COUNT][5];
    for (size_t i = 0; i < count; i++) {
        sources[BEFORE][i] = run_of(1, before[i]);
        sources[AFTER][i] = run_of(1, after[i]);
    }
    g_auto(Comparison) comparison = {0};
    CU_ASSERT(comparison_prepare(&comparison,
                                 (Runs[]){{sources[BEFORE], count}, {sources[AFTER], count}},
                                 BASIS_AUTOMATIC, PER_RUN, NULL));
    Verdict verdict = comparison_verdict(&comparison, 5);
    for (size_t i = 0; i < count; i++) {
        source_clear(&sources[BEFORE][i]);
        source_clear(&sources[AFTER][i]);
    }
    return verdict;
}

UNIT_TEST(the_gate_needs_growth_beyond_both_the_limit_and_the_noise) {
    CU_ASSERT_EQUAL(verdict_on((int[]){2000}, (int[]){2090}, 1), GATE_PASSED);
    CU_ASSERT_EQUAL(verdict_on((int[]){2000}, (int[]){2200}, 1), GATE_FAILED);
    CU_ASSERT_EQUAL(verdict_on((int[]){200}, (int[]){220}, 1), GATE_WITHIN_NOISE);
    CU_ASSERT_EQUAL(verdict_on((int[]){199, 200, 201}, (int[]){219, 220, 221}, 3), GATE_FAILED);
    CU_ASSERT_EQUAL(verdict_on((int[]){170, 200, 230}, (int[]){190, 220, 250}, 3),
                    GATE_WITHIN_NOISE);
    CU_ASSERT_EQUAL(verdict_on((int[]){120, 180, 150}, (int[]){300, 600, 450}, 3), GATE_FAILED);
    // One slow run neither fails the gate nor hides a regression.
    CU_ASSERT_EQUAL(
        verdict_on((int[]){199, 200, 201, 202, 400}, (int[]){219, 220, 221, 222, 223}, 5),
        GATE_FAILED);
    CU_ASSERT_EQUAL(
        verdict_on((int[]){199, 200, 201, 202, 203}, (int[]){199, 200, 201, 202, 400}, 5),
        GATE_PASSED);
    CU_ASSERT_EQUAL(verdict_on((int[]){219, 220, 221}, (int[]){99, 100, 101}, 3), GATE_PASSED);
}

// The machine's speed varies threefold, but alike for both runs of a pair.
static Verdict verdict_on_drifting_runs(bool take_turns) {
    const int costs[] = {100, 300, 150, 250, 200};
    Source sources[SIDE_COUNT][G_N_ELEMENTS(costs)];
    const size_t count = G_N_ELEMENTS(costs);
    for (size_t i = 0; i < SIDE_COUNT * count; i++) {
        size_t side = i % SIDE_COUNT, run = i / SIDE_COUNT;
        sources[side][run] = run_of(1, costs[run] * (side == AFTER ? 11 : 10) / 10);
        sources[side][run].recording->info.wall_start =
            SECOND * (take_turns ? i : side * count + run);
    }
    g_auto(Comparison) comparison = {0};
    comparison_prepare(&comparison, (Runs[]){{sources[BEFORE], count}, {sources[AFTER], count}},
                       BASIS_AUTOMATIC, PER_RUN, NULL);
    CU_ASSERT_DOUBLE_EQUAL(measure_growth(&comparison.measures[MEASURE_TOTAL]), 10, 1e-6);
    for (size_t i = 0; i < SIDE_COUNT * count; i++)
        source_clear(&sources[i % SIDE_COUNT][i / SIDE_COUNT]);
    return comparison_verdict(&comparison, 5);
}

UNIT_TEST(runs_that_were_made_in_pairs_are_compared_in_pairs) {
    CU_ASSERT_EQUAL(verdict_on_drifting_runs(true), GATE_FAILED);
    CU_ASSERT_EQUAL(verdict_on_drifting_runs(false), GATE_WITHIN_NOISE);
}

UNIT_TEST(a_server_that_got_faster_has_not_grown) {
    g_auto(Source) before = run_of(50, 16);
    g_auto(Source) after = run_of(480, 2);
    const Runs sides[] = {{&before, 1}, {&after, 1}};
    g_auto(Comparison) per_span = {0};
    g_auto(Comparison) per_run = {0};
    comparison_prepare(&per_span, sides, BASIS_AUTOMATIC, PER_RUN, NULL);
    comparison_prepare(&per_run, sides, PER_RUN, PER_RUN, NULL);
    CU_ASSERT_DOUBLE_EQUAL(measure_growth(&per_span.measures[MEASURE_TOTAL]), -87.5, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(measure_growth(&per_run.measures[MEASURE_TOTAL]), 20, 1e-6);
    g_autoptr(GArray) changes = comparison_changes(&per_span, BY_FUNCTION, true, per_span.scales);
    CU_ASSERT_DOUBLE_EQUAL(g_array_index(changes, Change, 0).self[AFTER], 100 * MILLISECOND, 1);
}

static double growth_between(Source owned_before, Source owned_after) {
    g_auto(Source) before = owned_before;
    g_auto(Source) after = owned_after;
    g_auto(Comparison) comparison = {0};
    CU_ASSERT(comparison_prepare(&comparison, (Runs[]){{&before, 1}, {&after, 1}}, BASIS_AUTOMATIC,
                                 PER_RUN, NULL));
    return measure_growth(&comparison.measures[MEASURE_TOTAL]);
}

static Source requests_with_queries(int requests, int queries) {
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    for (int i = 0; i < requests; i++) {
        draft_mark(draft, "START request");
        for (int j = 0; j < queries; j++) {
            draft_mark(draft, "START query");
            draft_add(draft, "main:query", 2);
            draft_mark(draft, "STOP query");
        }
        draft_mark(draft, "STOP request");
    }
    return draft_finish(draft, 0, (Selection){0});
}

UNIT_TEST(more_spans_inside_a_request_are_more_cost_and_not_more_work) {
    CU_ASSERT_DOUBLE_EQUAL(
        growth_between(requests_with_queries(10, 1), requests_with_queries(10, 5)), 400, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(
        growth_between(requests_with_queries(50, 1), requests_with_queries(10, 5)), 400, 1e-6);
}

static Source batch_with_timer(int ticks) {
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    for (int i = 0; i < ticks; i++) {
        draft_add(draft, "main:work", 99);
        draft_mark(draft, "START flush");
        draft_add(draft, "main:flush", 1);
        draft_mark(draft, "STOP flush");
    }
    return draft_finish(draft, 0, (Selection){0});
}

UNIT_TEST(spans_with_little_of_the_work_do_not_scale_a_comparison) {
    CU_ASSERT_DOUBLE_EQUAL(growth_between(batch_with_timer(4), batch_with_timer(6)), 50, 1e-6);
}

static Source run_with_missed_spans(int spans, int missed) {
    Draft *draft = draft_create("cpu", UNIT_NANOSECONDS);
    for (int i = 0; i < spans; i++) {
        draft_mark(draft, "START request");
        draft_add(draft, "main:serve", 2);
        draft_mark(draft, "STOP request");
    }
    g_auto(MetricSet) gap = metric_set_make(TOPIC_PROBE_GAP, &draft->process, draft->time + 1);
    metric_set_add(&gap, EVENT_MARKERS, 2 * MILLISECOND * (uint64_t)missed, NULL);
    draft->sink.metrics(draft->sink.context, &gap);
    draft_add(draft, "main:serve", 2 * missed);
    return draft_finish(draft, 0, (Selection){0});
}

UNIT_TEST(spans_that_were_missed_do_not_scale_a_comparison) {
    g_auto(Source) before = run_with_missed_spans(90, 10);
    g_auto(Source) after = run_with_missed_spans(50, 50);
    const Runs sides[] = {{&before, 1}, {&after, 1}};
    g_auto(Comparison) automatic = {0};
    g_auto(Comparison) per_span = {0};
    CU_ASSERT(comparison_prepare(&automatic, sides, BASIS_AUTOMATIC, PER_RUN, NULL));
    CU_ASSERT(automatic.lacks_spans && measure_growth(&automatic.measures[MEASURE_TOTAL]) == 0);
    CU_ASSERT_FALSE(comparison_prepare(&per_span, sides, PER_SPAN, PER_RUN, NULL));
}

UNIT_TEST(the_changes_add_up_to_the_total_without_its_outliers) {
    Source runs[] = {run_of(1, 99), run_of(1, 100), run_of(1, 100), run_of(1, 100), run_of(1, 400)};
    g_auto(Comparison) comparison = {0};
    comparison_prepare(&comparison, (Runs[]){{runs, 1}, {runs, 5}}, BASIS_AUTOMATIC, PER_RUN, NULL);
    g_autoptr(GArray) changes =
        comparison_changes(&comparison, BY_FUNCTION, true, comparison.scales);
    CU_ASSERT_DOUBLE_EQUAL(g_array_index(changes, Change, 0).self[AFTER], 100 * MILLISECOND, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        source_clear(&runs[i]);
}

UNIT_TEST(chance_exceeds_the_noise_one_time_in_twenty) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int exceeded = 0;
    for (int trial = 0; trial < 4000; trial++) {
        Estimate sides[SIDE_COUNT];
        for (int side = 0; side < SIDE_COUNT; side++) {
            g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
            while (values->len < 10)
                g_array_append_vals(values,
                                    &(double){g_rand_double(random) + g_rand_double(random) +
                                              g_rand_double(random)},
                                    1);
            sides[side] = estimate_of(values);
        }
        exceeded += fabs(sides[AFTER].mean - sides[BEFORE].mean) > noise_between(sides);
    }
    CU_ASSERT(exceeded > 120 && exceeded < 240);
}

static bool is_steady(const char *digits) {
    g_autoptr(GArray) readings = readings_create();
    for (size_t i = 0; digits[i]; i++)
        readings_add(readings, i * SECOND, (uint64_t)(digits[i] - '0') * MIB);
    return growth_of(readings).is_growing;
}

UNIT_TEST(only_growth_that_goes_on_is_steady) {
    CU_ASSERT(is_steady("123456789"));
    CU_ASSERT(is_steady("090456789"));
    CU_ASSERT(is_steady("1111111111111111111111111123456789"));
    CU_ASSERT(is_steady("1212121212121212121212121213456789"));
    CU_ASSERT_FALSE(is_steady("1234567123456712345671234567"));
    CU_ASSERT_FALSE(is_steady("1122334455667788999999"));
    CU_ASSERT_FALSE(is_steady("135799999"));
    CU_ASSERT_FALSE(is_steady("111119999"));
    CU_ASSERT_FALSE(is_steady("159159159"));
    CU_ASSERT_FALSE(is_steady("159"));
}
