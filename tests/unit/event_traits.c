// Readers treat an event by its traits. Names with an argument, and names with no row, stand here
// for events that no reader has heard of.
#include "../fixtures/made_recording.h"
#include "units.h"

#include "analysis/query/intervals.h"
#include "base/clock.h"
#include "export/message_builder.h"

UNIT_TEST(traits_are_found_by_the_name_before_a_colon) {
    CHECK_NEW_TEXT(event_noun(&(EventInfo){"calls:Main.step"}, 2), "calls of Main.step");
    CHECK_NEW_TEXT(event_noun(&(EventInfo){"exceptions:IOError"}, 1), "exception thrown");
    CHECK_NEW_TEXT(event_noun(&(EventInfo){"heaps"}, 2), "heaps");
    CU_ASSERT(event_traits(&(EventInfo){"heap:Bin"})->is_snapshot);
    CU_ASSERT_FALSE(event_traits(&(EventInfo){"hea"})->is_snapshot);
    CU_ASSERT_PTR_NULL(event_traits(&(EventInfo){0})->name);
    CHECK_TEXT(profile_type_of(&(EventInfo){"heap:Bin"}, true).weight, "inuse_space");
}

UNIT_TEST(a_flow_is_summed_and_a_snapshot_is_not) {
    g_autoptr(MadeRecording) made = made_recording_create("novel,heap:Bin");
    for (uint32_t event = 0; event < 2; event++) {
        for (uint64_t i = 1; i <= 4; i++) {
            made_sample(made, (Sample){i * 400 * MILLISECOND, 100 * i, .event = event}, "main;f");
            made_sample(made, (Sample){i * 400 * MILLISECOND, 1, .event = event}, "main;g");
        }
    }
    g_auto(Source) flow = {made_recording_open(made, 2 * SECOND),
                           selector_create(&(Selection){0}, NULL, false, NULL)};
    const uint64_t expected[][3] = {{1004, 302, 702},
                                    {401, 201, 401}}; // in all, and in each second
    for (uint32_t event = 0; event < 2; event++) {
        Source source = source_with_event(&flow, event);
        CU_ASSERT_EQUAL(source_counts(&source).weight, expected[event][0]);
        g_autoptr(GArray) intervals = intervals_of(&source, 3);
        CU_ASSERT_EQUAL_FATAL(intervals->len, 2);
        for (guint i = 0; i < 2; i++)
            CU_ASSERT_EQUAL(g_array_index(intervals, IntervalSummary, i).weight,
                            expected[event][i + 1]);
    }
}
