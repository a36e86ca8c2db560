#include "units.h"

#include "base/clock.h"
#include "capture/probe_rate.h"

// A thread makes a call every 100 ns, and each takes 1 us more while it is probed. By the clock
// its own time seems to be 200 ns, as happens when the traps disturb the CPU.
#define OWN_TIME 100
#define SEEMING_TIME 200
#define TRAP 1000
#define HITS 512
#define GAP (50 * MILLISECOND)
#define STACK_WORD (REGISTER_COUNT + 2)

typedef uint64_t (*Word)(uint64_t calls, uint64_t time);

static void read_words(ProbeWords words[2], Word word, uint64_t calls, uint64_t time) {
    for (uint64_t i = 0; i < 2; i++) {
        words[i] = (ProbeWords){i * HITS, time + i * HITS * (TRAP + SEEMING_TIME)};
        words[i].values[STACK_WORD] = word(calls + i * HITS, words[i].time);
    }
}

// In calls for each microsecond.
static double rate_with(Word word) {
    KnownLane known[PROBE_LANES] = {{1}};
    read_words(known->words, word, 0, SECOND);
    known->gap_start.time = known->words[1].time;
    uint64_t start = known->gap_start.time + GAP;
    g_autofree ProbeMeter *meter = g_new(ProbeMeter, 1);
    *meter = (ProbeMeter){.hits = 1, .snapshots = 1, .closed_at = start, .first = {start}};
    ProbeLane *lane = meter->lanes;
    *lane = (ProbeLane){1,
                        HITS,
                        {start},
                        {start + (uint64_t)HITS * (TRAP + SEEMING_TIME)},
                        .short_time = (uint64_t)HITS * (TRAP + SEEMING_TIME),
                        .short_count = {HITS},
                        .echo_time = {(uint64_t)HITS * TRAP},
                        .echo_count = {HITS}};
    read_words(lane->words, word, HITS + GAP / OWN_TIME, start);
    ProbeWindow window = {meter, start, start, (double[]){TRAP, TRAP}, known, (double[]){0, 0}};
    return probe_rate_of(&window).per_nanosecond * MICROSECOND;
}

static uint64_t constant(uint64_t calls, uint64_t time) {
    return 7;
}

static uint64_t counts_down(uint64_t calls, uint64_t time) {
    return 1000 - calls;
}

static uint64_t walks_an_array(uint64_t calls, uint64_t time) {
    return 0x4200000000 + 24 * calls;
}

static uint64_t inner_counter(uint64_t calls, uint64_t time) {
    return calls % 30000;
}

static uint64_t the_time(uint64_t calls, uint64_t time) {
    return time;
}

static uint64_t hashed(uint64_t calls, uint64_t time) {
    return calls * calls * UINT64_C(0x9e3779b97f4a7c15);
}

UNIT_TEST(a_loops_counter_gives_the_rate) {
    CU_ASSERT_DOUBLE_EQUAL(rate_with(counts_down), 10, 0.01);
    CU_ASSERT_DOUBLE_EQUAL(rate_with(walks_an_array), 10, 0.01);
}

UNIT_TEST(other_words_leave_the_rate_to_the_clock) {
    double timed = rate_with(constant);
    CU_ASSERT_DOUBLE_EQUAL(timed, 5, 0.3);
    CU_ASSERT_EQUAL(rate_with(inner_counter), timed);
    CU_ASSERT_EQUAL(rate_with(the_time), timed);
    CU_ASSERT_EQUAL(rate_with(hashed), timed);
}

// One capability allocates 1,000,000 bytes in each gap, and 100 for each hit while it makes them.
static double missed_in_gap(GArray *capabilities, bool was_running, uint64_t bytes_to_first_hit) {
    const uint64_t address = 0x1000;
    CapabilityAllocation *own = (CapabilityAllocation *)capabilities->data;
    *own = (CapabilityAllocation){address, 1, 1000001, 2000000, was_running, own->sum, own->weight};
    ProbeMoment first = {.capability = address, .allocated = own->at_gap_end + bytes_to_first_hit};
    g_autofree ProbeMeter *meter = g_new(ProbeMeter, 1);
    *meter = (ProbeMeter){.hits = HITS, .first = first};
    meter->lanes[0] = (ProbeLane){1, HITS + 1, first, first};
    meter->lanes[0].last.allocated += UINT64_C(100) * HITS;
    double missed = -1;
    CU_ASSERT(probe_allocation_estimate(capabilities, meter, &missed));
    return missed;
}

UNIT_TEST(a_window_that_begins_while_the_program_is_idle_goes_by_the_others) {
    g_autoptr(GArray) capabilities = g_array_new(false, true, sizeof(CapabilityAllocation));
    g_array_set_size(capabilities, 1);
    CU_ASSERT_DOUBLE_EQUAL(missed_in_gap(capabilities, true, 0), 10000, 1);
    CU_ASSERT_DOUBLE_EQUAL(missed_in_gap(capabilities, false, 500000), 10000, 1);
    CU_ASSERT_DOUBLE_EQUAL(missed_in_gap(capabilities, true, 500000), 0, 1);
    CU_ASSERT_DOUBLE_EQUAL(missed_in_gap(capabilities, false, 0), 5000, 500);
}
