// Samples against independent totals.
#include "units.h"

#include "base/clock.h"
#include "profile/checks.h"

#define PERIOD (10 * MILLISECOND)

// Ten seconds of CPU time, of which one sample in `every` is kept. They come late, as real ones do.
static Check check_of(const ProfileInfo *info, uint64_t every) {
    SampledProcess process = {1};
    Checker *checker = checker_create(info);
    for (uint64_t tick = 0; tick <= 1020; tick++) {
        RuntimeFigures figures = {SECOND + tick * PERIOD, &process};
        figures.values[FIGURE_CPU_TIME] = 77 * SECOND + tick * PERIOD;
        if (tick % 10 == 0 && tick <= 1000)
            checker_add_figures(checker, &figures);
        if (tick % every == 0)
            checker_add_sample(checker, 1, &(Sample){figures.time - 15 * PERIOD + 1, PERIOD});
    }
    Check check = checker_take(checker, &(Losses){0}).by_event[0];
    checker_destroy(checker);
    return check;
}

UNIT_TEST(only_what_no_sample_or_loss_explains_is_a_gap) {
    ProfileInfo info = {.event_count = 1, .events = {{"cpu", UNIT_NANOSECONDS, PERIOD}}};
    Check whole = check_of(&info, 1);
    CU_ASSERT(whole.is_known && whole.recorded == 10 * SECOND && whole.expected == 10 * SECOND);
    CHECK_NEW_TEXT(check_describe(&whole, info.events, 0), NULL);
    Check half = check_of(&info, 2);
    CU_ASSERT_EQUAL(check_shortfall(&half, info.events, 0), 5 * SECOND);
    CU_ASSERT_EQUAL(check_shortfall(&half, info.events, 100), 4 * SECOND);
    CHECK_NEW_TEXT(check_describe(&half, info.events, 500), NULL);
    Check excess = {true, 20 * SECOND, 10 * SECOND};
    g_autofree char *notice = check_describe(&excess, info.events, 0);
    CU_ASSERT(notice && strstr(notice, "too high") &&
              check_shortfall(&excess, info.events, 0) == 0);
}
