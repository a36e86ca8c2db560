// The probes have a credit of the target's time. It grows at the budget's rate up to a limit, and
// each hit spends some. So a burst is counted in full, and so is any rate within the budget.
//
// When the credit is gone, the BPF program stops taking snapshots by itself, and this thread
// removes the probes. That ends a window and starts a gap. They return when there is credit for
// another window, and the rate in that window tells what the gap missed.
#include "capture/probe_budget.h"

#include "base/clock.h"
#include "base/scheduling.h"
#include "capture/probe_rate.h"
#include "process/procfs.h"
#include "rts/threads.h"

#include <poll.h>
#include <sys/eventfd.h>

// Amounts of credit, as the time in which the budget earns them.
#define MOST_CREDIT (3 * SECOND)
#define LONG_WINDOW (2 * SECOND)
#define SHORT_WINDOW (25 * MILLISECOND)
// Gaps are longer than the budget requires, to pay for the burst that came before them, and for
// placing and removing the probes.
#define EARNED_IN_GAPS 0.6
#define TIMING_COST (600 * MICROSECOND)
#define MOST_PAID_IN_FIRST_GAP (2.0 * TIMING_COST)
#define LONGEST_TIMING (40 * MILLISECOND)
#define SHORTEST_SLEEP (200 * MICROSECOND)
#define LONGEST_SLEEP (200 * MILLISECOND)
// Looks for a running capability. They are far apart, so as not to favour the start of its work.
#define LOOK_INTERVAL (3 * MILLISECOND)
#define MOST_LOOKS 20

struct ProbeBudget {
    ProbeCosts *costs;
    ProbePlan plan;
    ProbeMeter *meter;
    uint32_t meter_index;
    GThread *thread;
    int stop_signal;
    int process; // readable once it has exited
    GMutex lock; // for the next two
    GQueue gaps;
    GArray *given_capabilities; // of uint64_t

    // The thread's own.
    PlacedProbes *probes;
    double credit; // of the current window, at its start and since; in nanoseconds
    double debt;   // what the first gap has left for the second to pay
    bool has_had_gap;
    uint64_t armed_at;
    uint64_t gap_start; // of a gap that has yet to be measured, or 0
    KnownLane known[PROBE_LANES];
    GArray *capabilities;    // of CapabilityAllocation
    uint64_t counted_at;     // when their counts for the start of the gap were read
    bool goes_by_allocation; // the last window did
    ProbeRate rate;          // of the last window
    double timed[2];
};

// False if the budget has been stopped, or the process has exited.
static bool sleep_for(const ProbeBudget *budget, uint64_t time) {
    struct pollfd ends[] = {{budget->stop_signal, POLLIN}, {budget->process, POLLIN}};
    struct timespec timeout = timespec_of(time);
    return ppoll(ends, G_N_ELEMENTS(ends), &timeout, NULL) <= 0;
}

static double whole_share(const ProbeBudget *budget) {
    return budget->plan.percent / 100;
}

static uint64_t delay_of_thread(pid_t tid) {
    auto_fd directory = procfs_open(tid);
    g_autofree char *figures = procfs_read(directory, "schedstat", NULL);
    const char *second = figures ? strchr(figures, ' ') : NULL;
    return second ? g_ascii_strtoull(second, NULL, 10) : 0;
}

static uint64_t allocated_by(const ProbeBudget *budget, uint64_t capability) {
    Memory memory = process_memory(budget->plan.pid);
    return WORD * memory_field(&memory, capability + budget->plan.allocation_counter, WORD);
}

static void read_clocks_at_gap_start(ProbeBudget *budget) {
    const ProbeLane *lanes = budget->meter->lanes;
    for (size_t i = 0; i < PROBE_LANES; i++)
        budget->known[i] = (KnownLane){lanes[i].tid, lanes[i].last,
                                       .words = {lanes[i].words[0], lanes[i].words[1]}};
    FOR_EACH_ELEMENT (CapabilityAllocation, own, budget->capabilities)
        own->at_gap_start = own->at_window_end;
}

static void read_clocks_at_gap_end(ProbeBudget *budget) {
    Memory memory = process_memory(budget->plan.pid);
    FOR_EACH_ELEMENT (CapabilityAllocation, own, budget->capabilities) {
        own->was_running = capability_runs_thread(&memory, own->capability);
        own->at_gap_end = allocated_by(budget, own->capability);
    }
    for (KnownLane *known = budget->known; known < budget->known + PROBE_LANES; known++) {
        if (known->tid)
            known->gap_end = (ProbeMoment){clock_now(), delay_of_thread((pid_t)known->tid)};
    }
}

static void read_clocks_at_window_end(ProbeBudget *budget) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&budget->lock);
    g_array_set_size(budget->capabilities, budget->given_capabilities->len);
    const uint64_t *given = (uint64_t *)budget->given_capabilities->data;
    FOR_EACH_ELEMENT (CapabilityAllocation, own, budget->capabilities) {
        own->capability = *given++;
        own->at_window_end = allocated_by(budget, own->capability);
    }
}

static bool arm(ProbeBudget *budget, GError **error) {
    *budget->meter =
        (ProbeMeter){budget->plan.allocation_counter,
                     .limit = budget->plan.percent < 100 ? (uint64_t)budget->credit : UINT64_MAX};
    // Echoes double the cost, so they come only once there is a gap to estimate.
    bool has_echoes = budget->gap_start && !budget->plan.wants_long_windows;
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(ProbePoint));
    for (guint i = 0; i < budget->plan.points->len; i++) {
        const ProbePoint *point = &g_array_index(budget->plan.points, ProbePoint, i);
        if (has_echoes || point->kind != PROBE_ECHO)
            g_array_append_vals(points, point, 1);
    }
    budget->probes = bpf_probes_place(probe_costs_program(budget->costs), budget->plan.pid, points,
                                      budget->plan.trigger, budget->meter_index, error);
    read_clocks_at_gap_end(budget);
    budget->armed_at = clock_now();
    if (budget->meter->first.time)
        budget->armed_at = MIN(budget->armed_at, budget->meter->first.time);
    return budget->probes;
}

static void add_gap(ProbeBudget *budget, uint64_t end, double rate, uint64_t measured_until) {
    if (!budget->gap_start)
        return;
    ProbeGap gap = {budget->gap_start,
                    MAX(end, budget->gap_start),
                    0,
                    measured_until,
                    budget->rate.is_rough,
                    poll(&(struct pollfd){budget->process, POLLIN}, 1, 0) > 0 &&
                        end == measured_until};
    gap.missed = rate * (double)(gap.end - gap.start);
    budget->gap_start = 0;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&budget->lock);
    g_queue_push_tail(&budget->gaps, g_memdup2(&gap, sizeof gap));
}

static void measure(ProbeBudget *budget, uint64_t end) {
    ProbeWindow window = {budget->meter, budget->armed_at, end, probe_costs_of_traps(budget->costs),
                          budget->known, budget->timed};
    const ProbeMeter *meter = budget->meter;
    double missed;
    budget->goes_by_allocation = meter->closed_at && meter->hits && budget->gap_start &&
                                 probe_allocation_estimate(budget->capabilities, meter, &missed);
    if (budget->goes_by_allocation) {
        double rate = missed * (double)meter->snapshots / (double)meter->hits /
                      (double)(budget->armed_at - budget->counted_at);
        budget->rate = (ProbeRate){rate, rate};
    } else {
        budget->rate = probe_rate_of(&window);
    }
    budget->timed[1] = budget->timed[0];
    budget->timed[0] = budget->rate.is_rough ? 0 : budget->rate.timed;
    add_gap(budget, budget->armed_at, budget->rate.per_nanosecond, end);
}

// Adds credit while the probes are armed. True when it has run out.
static bool watch_window(ProbeBudget *budget) {
    volatile ProbeMeter *meter = budget->meter;
    uint64_t last_time = clock_now();
    double last_spent = 0;
    while (!meter->closed_at) {
        double left = budget->credit - (double)meter->spent;
        if (!sleep_for(budget, (uint64_t)CLAMP(left, SHORTEST_SLEEP, LONGEST_SLEEP)))
            return false;
        uint64_t now = clock_now();
        double spent = (double)meter->spent;
        double elapsed = (double)(now - last_time);
        double share = probe_costs_share(budget->costs, budget->meter_index,
                                         (spent - last_spent) / elapsed, whole_share(budget));
        budget->credit =
            MIN(budget->credit + share * elapsed, spent + whole_share(budget) * MOST_CREDIT);
        meter->limit = MAX(meter->limit, (uint64_t)budget->credit);
        last_time = now;
        last_spent = spent;
        // A window that has lasted as long as the gap before it is enough to judge that by.
        if (budget->gap_start && !meter->closed_at &&
            now - budget->armed_at > budget->armed_at - budget->gap_start)
            measure(budget, now);
    }
    return true;
}

static double timing_cost(const ProbeBudget *budget) {
    double cost = 0;
    for (size_t i = 0; i < PROBE_LANES; i++)
        cost += probe_lane_trap_time(&budget->meter->lanes[i], probe_costs_of_traps(budget->costs));
    return cost;
}

// Leaves the probes in place until the hits that are only timed have cost enough. On a busy machine
// the target may not be running, and we may even have taken its CPU.
static void await_timed_hits(const ProbeBudget *budget) {
    const ProbeMeter *meter = budget->meter;
    while (clock_until(meter->closed_at + LONGEST_TIMING) > 0 &&
           timing_cost(budget) < TIMING_COST && sleep_for(budget, TIMING_COST))
        continue;
}

static void end_window(ProbeBudget *budget) {
    const ProbeMeter *meter = budget->meter;
    if (meter->closed_at && !budget->plan.wants_long_windows)
        await_timed_hits(budget);
    uint64_t end = meter->closed_at ? meter->closed_at : clock_now();
    read_clocks_at_window_end(budget);
    uint64_t counted_at = clock_now();
    g_clear_pointer(&budget->probes, bpf_probes_remove);
    // A window that was cut short may have seen too little to judge the gap before it by.
    if (meter->closed_at || !budget->gap_start || meter->hits > 0)
        measure(budget, end);
    add_gap(budget, budget->armed_at, 0, end);
    budget->gap_start = meter->closed_at;
    budget->counted_at = counted_at;
    read_clocks_at_gap_start(budget);
    budget->credit = MIN(budget->credit - (double)meter->spent, 0) - timing_cost(budget);
}

// If we were a few milliseconds late to remove the probes, the gap that pays for it lasts a second.
// But only a window that follows a gap gives a good rate, and a short program would end without
// one. So the first gap pays only a part.
static double take_debt_for_gap(ProbeBudget *budget) {
    double owed = budget->debt - budget->credit;
    bool pays_all = budget->has_had_gap || budget->plan.wants_long_windows;
    double paid = pays_all ? owed : MIN(owed, MOST_PAID_IN_FIRST_GAP);
    budget->debt = owed - paid;
    budget->has_had_gap = true;
    return paid;
}

// Its length varies, so that a program's own rhythm cannot match ours.
static bool sit_out_gap(ProbeBudget *budget) {
    bool is_long = budget->plan.wants_long_windows;
    double share = probe_costs_share(budget->costs, budget->meter_index, 1, whole_share(budget));
    double window = whole_share(budget) * (double)(is_long ? LONG_WINDOW : SHORT_WINDOW);
    double length = (window + take_debt_for_gap(budget)) / (share * (is_long ? 1 : EARNED_IN_GAPS));
    budget->credit = window;
    return sleep_for(budget, clock_until(budget->gap_start +
                                         (uint64_t)(length * g_random_double_range(0.8, 1.2))));
}

// Only a window that begins while a capability runs tells anything of its allocation.
static bool await_work(const ProbeBudget *budget) {
    Memory memory = process_memory(budget->plan.pid);
    for (int look = 0; budget->goes_by_allocation && look < MOST_LOOKS; look++) {
        FOR_EACH_ELEMENT (CapabilityAllocation, own, budget->capabilities) {
            if (capability_runs_thread(&memory, own->capability))
                return true;
        }
        if (!sleep_for(budget, (uint64_t)(LOOK_INTERVAL * g_random_double_range(0.5, 1.5))))
            return false;
    }
    return true;
}

static void *run(void *context) {
    ProbeBudget *budget = context;
    thread_wake_promptly();
    bool goes_on;
    do {
        goes_on = watch_window(budget);
        end_window(budget);
    } while (goes_on && sit_out_gap(budget) && await_work(budget) && arm(budget, NULL));
    // If the probes could not be placed again, the gap lasts to the end.
    while (sleep_for(budget, LONGEST_SLEEP))
        continue;
    uint64_t end = clock_now();
    add_gap(budget, end, budget->rate.while_busy, end);
    return NULL;
}

ProbeBudget *probe_budget_start(ProbeCosts *costs, const ProbePlan *plan, GError **error) {
    ProbeBudget *budget = g_new(ProbeBudget, 1);
    *budget = (ProbeBudget){costs, *plan, .stop_signal = eventfd(0, EFD_CLOEXEC),
                            .process = process_handle_open(plan->pid)};
    g_array_ref(plan->points);
    budget->given_capabilities = g_array_new(false, false, sizeof(uint64_t));
    budget->capabilities = g_array_new(false, true, sizeof(CapabilityAllocation));
    budget->credit = whole_share(budget) * MOST_CREDIT;
    budget->meter = probe_costs_claim(costs, plan->pid, &budget->meter_index);
    if (!budget->meter)
        fail(error, "there are probes in too many processes already; choose fewer with -p");
    if (!budget->meter || !arm(budget, error)) {
        probe_budget_destroy(budget);
        return NULL;
    }
    budget->thread = g_thread_new("probes", run, budget);
    return budget;
}

void probe_budget_set_capabilities(ProbeBudget *budget, const uint64_t *capabilities,
                                   size_t count) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&budget->lock);
    GArray *given = budget->given_capabilities;
    if (budget->plan.allocation_counter && count > given->len)
        g_array_append_vals(given, capabilities + given->len, (guint)count - given->len);
}

void probe_budget_stop(ProbeBudget *budget) {
    if (!budget->thread)
        return;
    eventfd_write(budget->stop_signal, 1);
    g_thread_join(g_steal_pointer(&budget->thread));
}

void probe_budget_destroy(ProbeBudget *budget) {
    if (!budget)
        return;
    probe_budget_stop(budget);
    if (budget->meter)
        probe_costs_release(budget->costs, budget->meter_index);
    g_queue_clear_full(&budget->gaps, g_free);
    g_array_unref(budget->plan.points);
    g_array_unref(budget->given_capabilities);
    g_array_unref(budget->capabilities);
    fd_close(&budget->stop_signal);
    fd_close(&budget->process);
    g_free(budget);
}

bool probe_budget_take_gap(ProbeBudget *budget, uint64_t time, ProbeGap *out) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&budget->lock);
    const ProbeGap *oldest = g_queue_peek_head(&budget->gaps);
    if (!oldest || oldest->measured_until >= time)
        return false;
    *out = *oldest;
    g_free(g_queue_pop_head(&budget->gaps));
    return true;
}
