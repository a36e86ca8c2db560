#include "units.h"

#include "base/clock.h"
#include "export/message_builder.h"
#include "export/sample_merging.h"
#include "profile/resampler.h"

UNIT_TEST(equal_weights_are_not_resampled) {
    Resampler resampler = {0};
    for (int i = 0; i < 10000; i++)
        CU_ASSERT_EQUAL(resampler_copies(&resampler, 10101010, 10101010), 1);
}

// Each weight is a whole fraction of the round, which is the case that could fall into step.
UNIT_TEST(resampling_keeps_shares_when_weights_repeat) {
    const uint64_t weights[] = {2, 498, 1500, 2000};
    uint64_t copies[4] = {0};
    Resampler resampler = {0};
    for (size_t i = 0; i < 40000; i++)
        copies[i % 4] += resampler_copies(&resampler, weights[i % 4], 1000);
    for (size_t i = 0; i < 4; i++)
        CU_ASSERT(copies[i] + 5 >= 10 * weights[i] && copies[i] <= 10 * weights[i] + 5);
}

UNIT_TEST(profile_types_are_fit_for_servers) {
    ProfileType calls = profile_type_of(&(EventInfo){"calls:Data.Map.insert", UNIT_EVENTS}, true);
    CHECK_TEXT(calls.weight, "calls");
    CHECK_TEXT(event_argument(&(EventInfo){"calls:Data.Map.insert"}), "Data.Map.insert");
    CHECK_TEXT(calls.unit, "count");
    CHECK_TEXT(profile_type_of(&(EventInfo){"exceptions", UNIT_EVENTS}, true).weight, "exceptions");
    CHECK_TEXT(profile_type_of(&(EventInfo){"page-faults"}, true).weight, "page_faults");
    CHECK_TEXT(profile_type_of(&(EventInfo){"page-faults"}, false).weight, "page-faults");
}

// An hour of two profiles. Half of the time is in main;hot, and the rest in one of `leaves` others.
static SampleList list_of_an_hour(uint32_t leaves, size_t max_bytes) {
    SampleList list = sample_list_make();
    for (uint32_t i = 0; i < 36000; i++) {
        g_auto(Text) name = i % 2 ? text_new("hot") : text_format("leaf%u", i / 2 % leaves);
        g_auto(Text) root = text_new("main");
        ShownFrame frames[] = {{&(Frame){root}}, {&(Frame){name}}};
        sample_list_add(&list, (ListedSample){i * 100 * MILLISECOND, 3,
                                              call_tree_add(list.tree, frames, 2, 3), i % 3 == 0});
    }
    sample_list_finish(&list, max_bytes);
    return list;
}

static void check_totals(const SampleList *list) {
    uint64_t hot = 0;
    uint64_t by_profile[2] = {0};
    for (guint i = 0; i < list->samples->len; i++) {
        const ListedSample *sample = &g_array_index(list->samples, ListedSample, i);
        by_profile[sample->profile] += sample->weight;
        hot += strcmp(call_tree_frame(list->tree, sample->node)->name, "hot") == 0 ? sample->weight
                                                                                   : 0;
    }
    CU_ASSERT(hot == 54000 && by_profile[0] == 72000 && by_profile[1] == 36000);
}

UNIT_TEST(a_long_list_gives_up_order_first_and_then_light_frames) {
    g_auto(SampleList) whole = list_of_an_hour(5, MIB);
    CU_ASSERT(whole.samples->len == 36000 && whole.window == 0);
    g_auto(SampleList) merged = list_of_an_hour(5, 20000);
    CU_ASSERT(merged.samples->len == 36 * 12 && merged.window == 100 * SECOND &&
              merged.threshold == 0);
    g_auto(SampleList) pruned = list_of_an_hour(9000, 20000);
    CU_ASSERT(pruned.samples->len == 4 && pruned.threshold > 0);
    check_totals(&whole);
    check_totals(&merged);
    check_totals(&pruned);
}
