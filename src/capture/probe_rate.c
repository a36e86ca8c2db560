// A probe slows the code that it counts, so hits divided by time is too low: a function that is
// called every 100 ns is called ten times less often while each call takes a trap. The rate must
// be by a clock that the probe does not disturb.
//
// The best is allocation: see probe_allocation.c. This file serves where that does not.
//
// Code that does not allocate is mostly called from a loop with a counter. That is a word, in a
// register or near the top of the stack, that moves as far for each hit before the gap as after it.
//
// Without either there is only the code's own time, which is what remains after the cost of the
// hits. Where hits take up most of the window, that is a small difference of large numbers. It then
// comes from the hits after the meter's limit, which are only timed, and leave the CPU's caches
// alone. Their cost changes by half from one moment to the next, with whatever else the core is
// doing. So it is measured in the same thread at the same time, by an echo: a second probe so soon
// after the first that only the trap lies between them.
#include "capture/probe_rate.h"

#define MOST_INTERRUPTS 5
// How much a counter's step may differ between two windows, as a share of it.
#define STEP_TOLERANCE 0.2
// The counter of an inner loop starts again and again, and so gives far too low a rate. It is told
// by the timed rate, which is seldom this many times too high.
#define MOST_TIMING_ERROR 3
// The CPU runs a few dozen cycles of the program while it is still leaving one trap or already
// entering the next. An echo counts those as part of the trap.
#define HIDDEN_NANOSECONDS 10.0

static const ProbeLane *busiest_lane(const ProbeMeter *meter) {
    const ProbeLane *busiest = meter->lanes;
    for (const ProbeLane *lane = meter->lanes; lane < meter->lanes + PROBE_LANES; lane++)
        busiest = lane->hits > busiest->hits ? lane : busiest;
    return busiest;
}

static double running_time(ProbeMoment from, ProbeMoment to) {
    return MAX((double)(to.time - from.time) - (double)(to.delay - from.delay), 0);
}

double probe_lane_trap_time(const ProbeLane *lane, const double trap_costs[2]) {
    double time = (double)lane->long_count * trap_costs[0];
    for (int stepped = 0; stepped < 2; stepped++)
        time += (double)lane->short_count[stepped] *
                (lane->echo_count[stepped] >= FEWEST_TIMED_HITS / 2
                     ? (double)lane->echo_time[stepped] / (double)lane->echo_count[stepped]
                     : trap_costs[stepped]);
    return time;
}

// A long interval is an interrupt, or work between two bursts of hits. Interrupts are few, and are
// as likely to come before an echo, where there is no work.
static bool are_long_intervals_work(const ProbeLane *lane) {
    return lane->long_count > MOST_INTERRUPTS + 4 * lane->long_echoes;
}

// The program's own time for each hit.
static double own_time(const ProbeWindow *window, const ProbeLane *lane, bool *is_rough) {
    ProbeLane counted = *lane;
    if (!are_long_intervals_work(lane))
        counted.long_time = counted.long_count = 0;
    double traps = probe_lane_trap_time(&counted, window->trap_costs) / (double)lane->hits;
    double own = (double)(counted.short_time + counted.long_time) / (double)lane->hits - traps;
    bool has_echo = lane->echo_count[0] + lane->echo_count[1] >= FEWEST_TIMED_HITS / 2;
    double error = has_echo ? HIDDEN_NANOSECONDS : traps / 4;
    *is_rough |= own < 3 * error;
    return has_echo ? MAX(own, 0) + HIDDEN_NANOSECONDS : MAX(own, error);
}

// The share of the gap in which the lane's thread did not wait for a CPU.
static double running_share(const KnownLane *known, const ProbeLane *lane) {
    if (known->tid != lane->tid || lane->first.time <= known->gap_start.time)
        return 1;
    return running_time(known->gap_start, lane->first) /
           (double)(lane->first.time - known->gap_start.time);
}

// Threads that run side by side add up, and those that take turns do not.
static double rate_by_time(const ProbeWindow *window, bool *is_rough) {
    const ProbeLane *lanes = window->meter->lanes;
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    for (const ProbeLane *lane = lanes; lane < lanes + PROBE_LANES; lane++) {
        first = lane->hits >= FEWEST_TIMED_HITS ? MIN(first, lane->first.time) : first;
        last = lane->hits >= FEWEST_TIMED_HITS ? MAX(last, lane->last.time) : last;
    }
    double rate = 0;
    for (size_t i = 0; i < PROBE_LANES; i++) {
        if (lanes[i].hits >= FEWEST_TIMED_HITS)
            rate += (double)(lanes[i].last.time - lanes[i].first.time) / (double)(last - first) *
                    running_share(&window->known[i], &lanes[i]) /
                    own_time(window, &lanes[i], is_rough);
    }
    return rate;
}

static double word_change(const ProbeWords *from, const ProbeWords *to, size_t index) {
    return (double)(int64_t)(to->values[index] - from->values[index]);
}

// How far a word moves for each hit. It is 0 if the word has moved too little to tell.
static double word_step(const ProbeWords words[2], size_t index) {
    double change = word_change(&words[0], &words[1], index);
    return words[1].hit >= FEWEST_TIMED_HITS && ABS(change) >= FEWEST_TIMED_HITS
               ? change / (double)words[1].hit
               : 0;
}

// The hits that there would have been between two windows; or 0 if no word tells. A word that is no
// counter moves no further in a gap than in a window, and one that holds the time moves no faster.
static double hits_by_counter(const ProbeWords before[2], const ProbeWords after[2]) {
    double most = 0;
    for (size_t i = 0; i < PROBE_WORDS; i++) {
        double earlier = word_step(before, i);
        double step = word_step(after, i);
        if (i != STG_HP && step != 0 && ABS(step - earlier) <= STEP_TOLERANCE * ABS(step))
            most = MAX(most, word_change(&before[1], &after[0], i) / ((earlier + step) / 2));
    }
    double at_probed_speed = (double)(after[0].time - before[1].time) * (double)after[1].hit /
                             (double)(after[1].time - after[0].time + 1);
    return most > 2 * at_probed_speed ? most : 0;
}

// 0 unless every busy thread has a counter, and had it before the gap too.
static double rate_by_counter(const ProbeWindow *window) {
    double rate = 0;
    for (size_t i = 0; i < PROBE_LANES; i++) {
        const ProbeLane *lane = &window->meter->lanes[i];
        const KnownLane *known = &window->known[i];
        if (lane->hits < FEWEST_TIMED_HITS)
            continue;
        double hits = known->tid == lane->tid ? hits_by_counter(known->words, lane->words) : 0;
        if (hits == 0)
            return 0;
        rate += hits / (double)(lane->words[0].time - known->words[1].time);
    }
    return rate;
}

// An error in a short time makes a larger one in the rate, upwards more than downwards. The median
// of three windows in a row leaves out the worst.
static double steadied(double rate, const double earlier[2]) {
    if (earlier[0] <= 0 || earlier[1] <= 0)
        return rate;
    return CLAMP(rate, MIN(earlier[0], earlier[1]), MAX(earlier[0], earlier[1]));
}

static double time_to_first_hit(const ProbeWindow *window) {
    const ProbeMeter *meter = window->meter;
    const KnownLane *known = &window->known[meter->first_tid % PROBE_LANES];
    ProbeMoment start = {MIN(window->start, meter->first.time), meter->first.delay};
    if (known->tid == meter->first_tid)
        start.delay = MIN(start.delay, known->gap_end.delay);
    return running_time(start, meter->first);
}

// A window starts at a moment that the program does not choose, and stands for such moments. One
// that has waited longer for its first hit than all the rest took began between two bursts.
static double busy_share(double wait, double taken) {
    return wait < taken ? taken / (wait + taken) : 0;
}

ProbeRate probe_rate_of(const ProbeWindow *window) {
    const ProbeMeter *meter = window->meter;
    if (!meter->hits)
        return (ProbeRate){0};
    double hits = (double)meter->hits;
    double for_hit = (double)meter->snapshots / hits;
    double length = (double)(window->end - MIN(window->start, window->end));
    double spent = (double)meter->spent;
    if (!meter->closed_at) {
        double rate = for_hit * hits / MAX(length - spent, length / 2 + 1);
        return (ProbeRate){rate, rate};
    }
    const ProbeLane *lane = busiest_lane(meter);
    double busy = (double)(meter->closed_at - MIN(meter->first.time, meter->closed_at));
    ProbeRate result = {.while_busy = for_hit * hits / MAX(busy - spent, busy / 4 + 1)};
    if (lane->hits >= FEWEST_TIMED_HITS && running_time(lane->first, lane->last) <
                                               4 * probe_lane_trap_time(lane, window->trap_costs)) {
        result.timed = for_hit * rate_by_time(window, &result.is_rough);
        result.while_busy = steadied(result.timed, window->earlier);
        double rate = for_hit * rate_by_counter(window);
        if (MOST_TIMING_ERROR * rate > result.while_busy)
            return (ProbeRate){rate, rate, rate};
    }
    if (result.while_busy > 0)
        result.per_nanosecond = result.while_busy * busy_share(time_to_first_hit(window),
                                                               for_hit * hits / result.while_busy);
    return result;
}
