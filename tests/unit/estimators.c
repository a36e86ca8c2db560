// The sharing of bytes among hits, of time among a capability's samples, and of the probes' budget.
#include "units.h"

#include "base/clock.h"
#include "events/alloc/epoch.h"
#include "events/wall/capability_time.h"
#include "probes/credit.h"

#include <math.h>

#define PERIOD (10 * MILLISECOND)
#define MEGABYTE 1e6

static const Capture some_stack;

typedef struct {
    double by_kind[ALLOCATION_KIND_COUNT];
    double without_stack;
} Shared;

// An epoch of a second and 100 MB. `mix` is in MB, or NULL if no collections were counted.
static Shared share_out(const double *mix, const Charge *hits, size_t count, bool is_last,
                        Remainder *remainder) {
    CounterReading readings[] = {{0, 0, mix != NULL},
                                 {SECOND, 100 * (uint64_t)MEGABYTE, mix != NULL}};
    for (size_t kind = 0; mix && kind < ALLOCATION_KIND_COUNT; kind++)
        readings[1].by_kind[kind] = (uint64_t)(mix[kind] * MEGABYTE);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Charge));
    g_array_append_vals(all, hits, (guint)count);
    g_autoptr(GArray) charges =
        epoch_share_out(&(Epoch){readings, 2, all, is_last}, PERIOD, remainder);
    Shared shared = {0};
    FOR_EACH_ELEMENT (const Charge, charge, charges) {
        *(charge->capture ? &shared.by_kind[charge->kind] : &shared.without_stack) +=
            charge->bytes / MEGABYTE;
        CU_ASSERT(charge->time <= SECOND);
    }
    return shared;
}

static Charge hit(AllocationKind kind, double megabytes) {
    return (Charge){SECOND / 2, &some_stack,          NULL,
                    kind,       megabytes * MEGABYTE, megabytes * MEGABYTE};
}

#define CHECK_NEAR(actual, expected) CU_ASSERT_DOUBLE_EQUAL(actual, expected, 0.01)

UNIT_TEST(each_kind_gets_the_bytes_that_collections_counted_for_it) {
    const Charge hits[] = {hit(ALLOCATED_INLINE, 90), hit(ALLOCATED_LARGE, 20),
                           hit(ALLOCATED_PINNED, 50)};
    Shared shared = share_out((double[]){50, 30, 15, 5}, hits, 3, true, &(Remainder){0});
    CHECK_NEAR(shared.by_kind[ALLOCATED_INLINE], 50);
    CHECK_NEAR(shared.by_kind[ALLOCATED_LARGE], 30);
    CHECK_NEAR(shared.by_kind[ALLOCATED_PINNED], 15);
    CHECK_NEAR(shared.without_stack, 5);
}

UNIT_TEST(a_rare_kind_waits_for_its_hit) {
    const double mix[] = {98, 2, 0, 0};
    const Charge hits[] = {hit(ALLOCATED_INLINE, 98), hit(ALLOCATED_LARGE, 3)};
    Remainder remainder = {0};
    CHECK_NEAR(share_out(mix, hits, 1, false, &remainder).without_stack, 0);
    CHECK_NEAR(share_out(mix, hits, 2, false, &remainder).by_kind[ALLOCATED_LARGE], 4);
}

UNIT_TEST(a_huge_object_that_was_missed_is_not_charged_to_a_small_one) {
    const Charge hits[] = {hit(ALLOCATED_INLINE, 10), hit(ALLOCATED_LARGE, 0.1)};
    Shared shared = share_out((double[]){10, 90, 0, 0}, hits, 2, false, &(Remainder){0});
    CU_ASSERT(shared.by_kind[ALLOCATED_LARGE] < 1 && shared.without_stack > 89);
}

UNIT_TEST(hits_that_slowed_the_program_get_what_the_others_cannot_explain) {
    Charge hits[] = {hit(ALLOCATED_ARRAY, 2), hit(ALLOCATED_ARRAY, 8)};
    hits[1].error = INFINITY;
    hits[1].capture = NULL; // so that its bytes can be told apart
    Shared shared = share_out((double[]){0, 0, 0, 100}, hits, 2, false, &(Remainder){0});
    CHECK_NEAR(shared.by_kind[ALLOCATED_ARRAY], 2);
    CHECK_NEAR(shared.without_stack, 98);
}

UNIT_TEST(a_far_hit_gets_only_what_the_near_ones_cannot_explain) {
    Charge hits[] = {hit(ALLOCATED_INLINE, 5), hit(ALLOCATED_INLINE, 500)};
    hits[1].is_far = true;
    hits[1].capture = NULL; // so that its bytes can be told apart
    CHECK_NEAR(share_out((double[]){100, 0, 0, 0}, hits, 2, false, &(Remainder){0}).without_stack,
               95);
    hits[0] = hit(ALLOCATED_INLINE, 80);
    CHECK_NEAR(share_out((double[]){100, 0, 0, 0}, hits, 2, false, &(Remainder){0}).without_stack,
               0);
}

UNIT_TEST(without_counts_a_hit_gets_only_what_it_stands_for) {
    Remainder remainder = {0};
    const Charge hits[] = {hit(ALLOCATED_INLINE, 40), hit(ALLOCATED_INLINE, 120)};
    CHECK_NEAR(share_out(NULL, hits, 1, false, &remainder).without_stack, 60);
    CHECK_NEAR(share_out(NULL, hits + 1, 1, false, &remainder).by_kind[ALLOCATED_INLINE], 100);
    CHECK_NEAR(share_out(NULL, hits, 1, false, &remainder).by_kind[ALLOCATED_INLINE], 60);
}

// A thread runs for one period in `every`. The kernel tells of each wait when it ends.
static SampledTime run_for_a_part(uint64_t every, bool is_throttled, uint64_t *off_cpu) {
    CapabilityTime own = {0};
    SampledTime sum = {0};
    for (uint64_t tick = 1; tick <= 100 * every; tick++) {
        uint64_t delay = tick % every == 0 ? (every - 1) * PERIOD : 0;
        *off_cpu += capability_time_list(&own, tick * PERIOD, PERIOD, delay, PERIOD);
        capability_time_throttle(&own, is_throttled ? delay : 0, PERIOD);
        SampledTime time = tick % every ? (SampledTime){0} : capability_time_sample(&own, PERIOD);
        sum = (SampledTime){sum.runnable + time.runnable, sum.throttled + time.throttled};
    }
    return sum;
}

UNIT_TEST(time_without_a_cpu_is_runnable_or_throttled) {
    uint64_t off_cpu = 0;
    SampledTime shared = run_for_a_part(3, false, &off_cpu);
    CU_ASSERT(shared.runnable == 200 * PERIOD && shared.throttled == 0);
    SampledTime limited = run_for_a_part(20, true, &off_cpu);
    CU_ASSERT(limited.runnable == 0 && limited.throttled == 1900 * PERIOD);
    CU_ASSERT_EQUAL(off_cpu, 0);
}

UNIT_TEST(a_stopped_thread_is_off_the_cpu) {
    CapabilityTime own = {0};
    uint64_t off_cpu = 0;
    for (uint64_t tick = 1; tick <= 1000; tick++)
        off_cpu += capability_time_list(&own, tick * PERIOD, PERIOD, 0, PERIOD);
    CU_ASSERT(off_cpu > 950);
}

UNIT_TEST(a_busy_probe_gets_what_the_others_leave) {
    double credits[] = {100, 95, -500, 0};
    probe_credit_share(credits, G_N_ELEMENTS(credits), 65, 100);
    CU_ASSERT(credits[0] == 100 && credits[1] == 100);
    CHECK_NEAR(credits[2], -470);
    CHECK_NEAR(credits[3], 30);
    probe_credit_share(credits, G_N_ELEMENTS(credits), 1e6, 100);
    CU_ASSERT(credits[2] == 100 && credits[3] == 100);
}
