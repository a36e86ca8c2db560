#include "../fixtures/made_recording.h"
#include "units.h"

#include "analysis/spans/span_filter.h"
#include "base/sorter.h"

// "label count p50 p99 max unfinished", and then any parts, for each label.
static char *describe(Recording *recording) {
    g_autoptr(Spans) spans = spans_find(recording, NULL, NULL, 0);
    spans_split(spans, recording);
    GString *text = g_string_new(NULL);
    FOR_EACH (const SpanLabel *, label, spans->labels) {
        g_string_append_printf(text, "%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
                               label->label, label->lengths.count, label->lengths.p50,
                               label->lengths.p99, label->lengths.max, label->unfinished);
        for (guint i = 0; i < label->parts->len; i++) {
            const SpanPart *part = &g_array_index(label->parts, SpanPart, i);
            g_string_append_printf(text, ", %s %" PRIu64, part->name, part->time);
        }
        g_string_append(text, "; ");
    }
    return g_string_free(text, false);
}

static void add_span(MadeRecording *made, uint64_t start, uint64_t end, uint64_t thread,
                     const char *label) {
    g_autofree char *starts = g_strconcat("START ", label, NULL);
    g_autofree char *stops = g_strconcat("STOP ", label, NULL);
    if (start)
        made_marker(made, start, thread, starts);
    if (end)
        made_marker(made, end, thread, stops);
}

UNIT_TEST(spans_pair_within_a_thread_however_they_nest) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    add_span(made, 10, 110, 1, "outer");
    add_span(made, 20, 50, 1, "outer");
    add_span(made, 15, 30, 2, "outer");
    add_span(made, 100, 140, 1, "overlaps ");
    add_span(made, 200, 207, 1, "1 numbered");
    add_span(made, 205, 213, 1, "2 numbered");
    add_span(made, 300, 0, 3, "outer");
    add_span(made, 0, 310, 4, "outer");
    made_marker(made, 320, 1, "STARTED up");
    made_marker(made, 321, 1, "START ");
    g_autoptr(Recording) recording = made_recording_open(made, 1000);
    CHECK_NEW_TEXT(describe(recording),
                   "outer 3 30 100 100 1; overlaps 1 40 40 40 0; numbered 2 7 8 8 0; ");
}

UNIT_TEST(percentiles_are_by_nearest_rank) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    for (uint64_t i = 1; i <= 200; i++)
        add_span(made, 1000 * i, 1000 * i + 1 + i * 7 % 200, i % 3 + 1, "a");
    g_autoptr(Recording) recording = made_recording_open(made, 300000);
    CHECK_NEW_TEXT(describe(recording), "a 200 100 198 200 0; ");
}

UNIT_TEST(a_span_across_a_gap_in_the_markers_is_dropped) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    add_span(made, 10, 20, 1, "a");
    add_span(made, 30, 500, 1, "a");
    add_span(made, 600, 612, 1, "a");
    g_auto(MetricSet) gap = metric_set_make("probe-gap", &made->process, 35);
    metric_set_add(&gap, "markers", 460, NULL);
    made->sink.metrics(made->writer, &gap);
    g_autoptr(Recording) recording = made_recording_open(made, 1000);
    CHECK_NEW_TEXT(describe(recording), "a 2 10 12 12 0; ");
}

UNIT_TEST(the_time_of_spans_is_split_by_pauses_and_wall_samples) {
    g_autoptr(MadeRecording) made = made_recording_create("wall,gc");
    add_span(made, 100, 1100, 1, "victim");
    add_span(made, 100, 400, 2, "culprit");
    made_sample(made,
                (Sample){200, 50, .haskell_thread = 2, .activity = ACTIVITY_WAITING, .event = 1},
                "[GC: waiting for threads]");
    made_sample(made, (Sample){250, 150, .activity = ACTIVITY_GC, .event = 1},
                "[GC: generation 1]");
    made_sample(made, (Sample){150, 10, .haskell_thread = 1}, "f");
    made_sample(made, (Sample){300, 99, .haskell_thread = 1, .activity = ACTIVITY_WAITING},
                "f;[runnable]");
    made_sample(made, (Sample){500, 10, .haskell_thread = 1, .activity = ACTIVITY_WAITING},
                "f;[runnable]");
    made_sample(made, (Sample){900, 60, .haskell_thread = 1, .activity = ACTIVITY_WAITING},
                "f;[waiting: MVar]");
    made_sample(made, (Sample){1200, 500, .haskell_thread = 1}, "later");
    g_autoptr(Recording) recording = made_recording_open(made, 2000);
    CHECK_NEW_TEXT(
        describe(recording),
        "victim 1 1000 1000 1000 0, waiting: MVar 600, collecting 200, runnable 100, running 100; "
        "culprit 1 300 300 300 0, collecting 150, not sampled 150; ");
}

UNIT_TEST(a_requests_time_is_split_exactly_and_counted_whether_timed_or_not) {
    g_autoptr(MadeRecording) made = made_recording_create("requests,io,gc");
    made_sample(made,
                (Sample){1100, 2000, .haskell_thread = 1, .count = 1, .timing = {1000, 300, 5}},
                "GET /a;[2xx]");
    made_sample(made, (Sample){1200, .count = 3}, "GET /a;[not timed]");
    made_sample(made,
                (Sample){800, 600, .haskell_thread = 1, .activity = ACTIVITY_WAITING, .event = 1,
                         .count = 2, .timing = {300, .after = 50}},
                "f;[waiting: pipe]");
    // The first is while it lies unread, and the second while its peer is at work.
    made_sample(made, (Sample){200, 100, .activity = ACTIVITY_GC, .event = 2},
                "[GC: generation 0]");
    made_sample(made, (Sample){600, 100, .activity = ACTIVITY_GC, .event = 2},
                "[GC: generation 0]");
    g_autoptr(Recording) recording = made_recording_open(made, 2000);
    CHECK_NEW_TEXT(describe(recording),
                   "GET /a 4 1000 1000 1000 0, not sampled 1400, waiting: pipe 1200, "
                   "unread 800, collecting 400, runnable 200; ");
}

UNIT_TEST(ghcs_passes_are_spans_by_pass_and_by_module) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    const char *const texts[] = {"started: CodeGen [A.B]",  "started: Tidy [A.B]",
                                 "finished: Tidy [A.B]",    "finished: CodeGen [A.B]",
                                 "started: Write [A/B.hi]", "finished: Write [A/B.hi]"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(texts); i++) {
        g_auto(Text) text = text_format("GHC:%s", texts[i / 2]);
        made->sink.marker(made->writer, &(Marker){10 + i / 2 * 10, text, i % 2, &made->process, 1});
    }
    g_autoptr(Recording) recording = made_recording_open(made, 100);
    CHECK_NEW_TEXT(
        describe(recording),
        "A.B 1 30 30 30 0; CodeGen 1 30 30 30 0; Tidy 1 10 10 10 0; Write 1 10 10 10 0; ");
}

UNIT_TEST(the_percentiles_of_many_are_within_their_stated_error) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20; round++) {
        LengthTally tally = {0};
        g_autoptr(GArray) all = ARRAY_OF(uint64_t, NULL);
        for (int i = 0; i < 10000; i++) {
            uint64_t length = (uint64_t)g_rand_int(random) >> g_rand_int_range(random, 0, 12)
                                                                  << round;
            g_array_append_val(all, length);
            length_tally_add(&tally, length, 1);
        }
        g_array_sort(all, compare_leading_key);
        Lengths lengths = length_tally_finish(&tally);
        CU_ASSERT_DOUBLE_EQUAL((double)lengths.p50 / (double)g_array_index(all, uint64_t, 4999), 1,
                               0.004);
        CU_ASSERT_DOUBLE_EQUAL((double)lengths.p99 / (double)g_array_index(all, uint64_t, 9899), 1,
                               0.004);
        CU_ASSERT_EQUAL(lengths.max, g_array_index(all, uint64_t, 9999));
    }
}

UNIT_TEST(more_records_than_fit_in_memory_are_sorted_stably) {
    enum { COUNT = 400001 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Sorter *sorter = sorter_create(3 * sizeof(uint64_t), compare_leading_key);
    for (uint64_t i = 0; i < COUNT; i++)
        sorter_add(sorter, (uint64_t[]){(uint64_t)g_rand_int_range(random, 0, 1000), i + 1, ~i});
    g_autoptr(Spill) sorted = sorter_finish(sorter);
    uint64_t last[3] = {0};
    uint64_t in_order = 0;
    for (uint64_t at = 0, next[3]; at < spill_size(sorted); at += sizeof next) {
        spill_read(sorted, at, next, sizeof next);
        in_order +=
            (next[0] != last[0] ? next[0] > last[0] : next[1] > last[1]) && next[2] == -next[1];
        memcpy(last, next, sizeof last);
    }
    CU_ASSERT_EQUAL(in_order, COUNT);
}

static bool holds(const SpanFilter *filter, const Recording *recording, uint64_t time,
                  uint64_t thread) {
    return span_filter_weigh(
        filter, &(Sample){time, .process = g_hash_table_lookup(recording->processes, as_key(1)),
                          .haskell_thread = thread});
}

UNIT_TEST(a_span_with_one_end_selects_only_what_is_sure) {
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    add_span(made, 0, 50, 1, "a");
    add_span(made, 100, 0, 1, "a");
    add_span(made, 200, 300, 1, "b");
    add_span(made, 100, 0, 2, "a");
    g_autoptr(Recording) recording = made_recording_open(made, 1000);
    g_autoptr(SpanFilter) filter = span_filter_create(recording, "a", 0, NULL);
    CU_ASSERT(holds(filter, recording, 10, 1) && !holds(filter, recording, 60, 1));
    CU_ASSERT(holds(filter, recording, 150, 1) && !holds(filter, recording, 250, 1));
    CU_ASSERT(holds(filter, recording, 999, 2) && !holds(filter, recording, 10, 2));
}

UNIT_TEST(the_index_of_spans_agrees_with_a_plain_search) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(MadeRecording) made = made_recording_create("cpu");
    for (int i = 0; i < 300; i++) {
        g_autofree char *label = g_strdup_printf("%d a", i);
        uint64_t start = (uint64_t)g_rand_int_range(random, 1, 2000);
        add_span(made, start, start + (uint64_t)g_rand_int_range(random, 1, i % 20 ? 30 : 900),
                 (uint64_t)i % 2 + 1, label);
    }
    g_autoptr(Recording) recording = made_recording_open(made, 3000);
    g_autoptr(Spans) spans = spans_find(recording, NULL, "a", 5);
    g_autoptr(GArray) found = ARRAY_OF(Span, NULL);
    const SpanStore *store = spans->index->spans;
    CU_ASSERT_EQUAL(span_store_count(store), 300);
    for (uint64_t time = 0; time < 3000; time++) {
        Sample sample = {time, .process = span_store_at(store, 0).process,
                         .haskell_thread = time % 2 + 1};
        guint expected = 0;
        for (guint i = 0; i < span_store_count(store); i++) {
            Span span = span_store_at(store, i);
            expected += span.haskell_thread == sample.haskell_thread && span.start <= time &&
                        time < span.end && span.end - span.start >= 5;
        }
        spans_at(spans, &sample, found);
        CU_ASSERT_EQUAL(found->len, expected);
    }
}

UNIT_TEST(pauses_come_from_the_samples_of_single_collections) {
    g_autoptr(MadeRecording) made = made_recording_create("gc,cpu");
    made_sample(made, (Sample){120, 50, .capability = 3, .haskell_thread = 1, .event = 1}, "f");
    made_sample(made, (Sample){390, 40, .activity = ACTIVITY_GC, .event = 1}, "[GC]");
    made_sample(made, (Sample){360, 25, .activity = ACTIVITY_GC}, "[GC: generation 1]");
    made_sample(made, (Sample){370, 9, .activity = ACTIVITY_GC, .count = 3}, "[GC: generation 0]");
    made_marker(made, 5, 1, "hello");
    g_auto(Source) source = {made_recording_open(made, 400),
                             selector_create(&(Selection){0}, NULL, false, NULL)};
    const GArray *pauses = recording_pauses(source.recording);
    CU_ASSERT_FATAL(pauses->len == 1);
    const GcPause *pause = &g_array_index(pauses, GcPause, 0);
    CU_ASSERT(pause->start == 360 && pause->end == 385 && pause->generation == 1);
    // What was written for ThreadScope must not come back as a program's own exact events.
    CU_ASSERT_EQUAL(source.recording->pauses->len, 0);
}
