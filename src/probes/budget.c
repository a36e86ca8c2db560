// Each probe has a credit of the targets' time. It grows at the budget's rate up to a limit, and
// each hit spends some. So a burst is counted in full, and so is any rate within the budget.
//
// When the credit is gone, the BPF program stops taking snapshots by itself, and wakes this thread,
// which removes the breakpoints. That ends a window and starts a gap. They return when there is
// credit for another window.
//
// The programs on system calls have no breakpoints to remove. They follow a random part of the
// requests and waits instead, which is as large as would spend their credit in THINNING_TIME.
#include "probes/budget.h"

#include "base/clock.h"
#include "base/scheduling.h"
#include "capture/bpf_sampler.h"
#include "probes/cost.h"
#include "probes/credit.h"
#include "process/procfs.h"

#include "code_hints.h"
#include "sampler.skel.h"
#include "syscall_types.h"

#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>

// As the time in which the budget earns it.
#define MOST_CREDIT (3 * SECOND)
#define LONGEST_SLEEP (200 * MILLISECOND)
#define THINNING_TIME SECOND
#define GAP_LIFETIME (60 * SECOND)
// The kernel keeps whoever removes a probe for milliseconds, so that is done side by side.
#define REMOVING_THREADS 32

struct Probe {
    ProbeMeter *meter;
    ProbePlacements placements;
    uint64_t cycle;
    bool is_enabled;
    bool never_closes;
    uint64_t spent;     // as far as its credit has been charged
    uint64_t gap_start; // or 0
    double next_window; // the credit at which the gap ends
    GArray *gaps;
};

// A run has one sampler, and so one of these, while there are probes.
static struct {
    struct sampler_bpf *program;
    ProbeMeter *meters;
    double share;
    struct ring_buffer *wakeups;
    int stop_signal;
    GThreadPool *remover;
    GThread *thread;
    size_t users;
    bool knows_trap_cost;

    GMutex lock;                     // for the rest, and for every Probe
    Probe *probes[MAX_PROBE_METERS]; // by meter
    double credits[MAX_PROBE_METERS];
    uint64_t credited_at;
    uint64_t forks;
    uint64_t syscalls_spent; // as far as their credit has been charged
    uint64_t largest_stride;
} budget;

#define LOCKED g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&budget.lock)

static double most_credit(void) {
    return budget.share * MOST_CREDIT;
}

static double *credit_of(const Probe *probe) {
    return &budget.credits[probe->meter - budget.meters];
}

static void set_limit(Probe *probe) {
    probe->meter->limit = budget.share < 1 && !probe->never_closes
                              ? probe->spent + (uint64_t)MAX(*credit_of(probe), 0)
                              : UINT64_MAX;
}

static void end_gap(Probe *probe, uint64_t now) {
    if (probe->gap_start)
        g_array_append_vals(probe->gaps,
                            (&(ProbeGap){probe->gap_start, MAX(now, probe->gap_start)}), 1);
    probe->gap_start = 0;
    g_array_remove_range(probe->gaps, 0,
                         (guint)count_at_or_below(probe->gaps, now - MIN(now, GAP_LIFETIME)));
}

// The new breakpoints count from the moment at which the old ones cease to.
static void arm(Probe *probe) {
    GPtrArray *earlier = placements_arm(&probe->placements);
    set_limit(probe);
    __atomic_store_n(&probe->meter->window, probe->placements.cookie.window, __ATOMIC_SEQ_CST);
    if (probe->gap_start)
        __atomic_store_n(&probe->meter->closed_at, 0, __ATOMIC_SEQ_CST);
    end_gap(probe, clock_now());
    placements_release(&probe->placements, earlier);
}

// A gap's length varies, so that a program's own rhythm cannot match ours.
static void notice_closing(Probe *probe) {
    uint64_t closed_at = __atomic_load_n(&probe->meter->closed_at, __ATOMIC_SEQ_CST);
    if (!closed_at || probe->gap_start)
        return;
    placements_disarm(&probe->placements);
    probe->gap_start = closed_at + (uint64_t)kernel_clock_offset();
    probe->next_window = budget.share * (double)probe->cycle * g_random_double_range(0.5, 1.5);
}

static void tend(Probe *probe, bool has_forked) {
    probe->placements.is_narrowed |= probe->meter->has_met_stranger;
    notice_closing(probe);
    set_limit(probe);
    if ((probe->gap_start && *credit_of(probe) >= probe->next_window) ||
        placements_need_narrowing(&probe->placements))
        arm(probe);
    else if (has_forked)
        placements_clear_inherited(&probe->placements);
}

static void watch_for_forks(void) {
    bool is_wanted = false;
    for (size_t i = 0; i < MAX_PROBE_METERS; i++)
        is_wanted |= budget.probes[i] && placements_may_be_inherited(&budget.probes[i]->placements);
    budget.program->bss->wants_probed_forks = is_wanted;
}

static void thin_syscalls(uint64_t elapsed) {
    ProbeMeter *meter = &budget.meters[SYSCALL_METER];
    uint64_t cost = __atomic_load_n(&meter->spent, __ATOMIC_RELAXED) - budget.syscalls_spent;
    budget.syscalls_spent += cost;
    double *credit = &budget.credits[SYSCALL_METER];
    *credit -= (double)cost;
    // Over a moment, one dear call would pass for a high rate.
    double wanted =
        (double)(cost * MAX(meter->stride, 1)) / (double)MAX(elapsed, LONGEST_SLEEP / 2);
    double allowed = MAX(*credit / THINNING_TIME, budget.share / 4);
    meter->stride = budget.share < 1 ? (uint64_t)CLAMP(ceil(wanted / allowed), 1, MAX_STRIDE) : 1;
    budget.largest_stride = MAX(budget.largest_stride, meter->stride);
}

// Returns how long it may sleep.
static uint64_t take_turn(void) {
    LOCKED;
    thin_syscalls(clock_now() - budget.credited_at);
    for (size_t i = SYSCALL_METER + 1; i < MAX_PROBE_METERS; i++) {
        Probe *probe = budget.probes[i];
        uint64_t spent = probe ? __atomic_load_n(&probe->meter->spent, __ATOMIC_RELAXED) : 0;
        budget.credits[i] =
            probe ? budget.credits[i] - (double)(spent - probe->spent) : most_credit();
        if (probe)
            probe->spent = spent;
    }
    uint64_t now = clock_now();
    probe_credit_share(budget.credits, MAX_PROBE_METERS,
                       budget.share * (double)(now - budget.credited_at), most_credit());
    budget.credited_at = now;
    uint64_t forks = __atomic_load_n(&budget.program->bss->probed_forks, __ATOMIC_RELAXED);
    double sleep = LONGEST_SLEEP;
    for (size_t i = 0; i < MAX_PROBE_METERS; i++) {
        Probe *probe = budget.probes[i];
        if (!probe || !probe->is_enabled)
            continue;
        tend(probe, forks != budget.forks);
        if (probe->gap_start)
            sleep = MIN(sleep, (probe->next_window - budget.credits[i]) / budget.share);
    }
    budget.forks = forks;
    watch_for_forks();
    return (uint64_t)MAX(sleep, MILLISECOND);
}

static void *run(void *unused) {
    thread_run_first();
    struct pollfd wakeups[] = {{budget.stop_signal, POLLIN},
                               {ring_buffer__epoll_fd(budget.wakeups), POLLIN}};
    while (!wakeups[0].revents) {
        ring_buffer__consume(budget.wakeups);
        struct timespec timeout = timespec_of(take_turn());
        ppoll(wakeups, G_N_ELEMENTS(wakeups), &timeout, NULL);
    }
    return NULL;
}

static int ignore_record(void *context, void *data, size_t size) {
    return 0;
}

static void remove_promptly(void *probes, void *unused) {
    thread_wake_promptly();
    bpf_probes_remove(probes);
}

static void budget_close(void) {
    if (budget.thread) {
        eventfd_write(budget.stop_signal, 1);
        g_thread_join(g_steal_pointer(&budget.thread));
    }
    g_thread_pool_free(budget.remover, false, true);
    ring_buffer__free(budget.wakeups);
    fd_close(&budget.stop_signal);
    bpf_probes_unmap_meters(budget.meters);
    budget.knows_trap_cost = false;
    budget.syscalls_spent = 0;
}

bool probe_budget_join(const Backend *backend, double percent, GError **error) {
    if (budget.users++ > 0)
        return true;
    budget.program = bpf_sampler_program(backend);
    budget.meters = bpf_probes_map_meters(budget.program);
    budget.share = (percent > 0 ? percent : DEFAULT_PROBE_BUDGET) / 100;
    budget.wakeups = ring_buffer__new(bpf_map__fd(budget.program->maps.probe_wakeups),
                                      ignore_record, NULL, NULL);
    budget.stop_signal = eventfd(0, EFD_CLOEXEC);
    budget.remover = g_thread_pool_new(remove_promptly, NULL, REMOVING_THREADS, false, NULL);
    budget.credited_at = clock_now();
    budget.credits[OWN_METER] = budget.credits[SYSCALL_METER] = most_credit();
    if (!budget.meters || !budget.wakeups) {
        probe_budget_leave();
        return fail(error,
                    "the probes' meters cannot be mapped; check the limits on memory and files");
    }
    budget.thread = g_thread_new("probes", run, NULL);
    return true;
}

void probe_budget_leave(void) {
    if (--budget.users == 0)
        budget_close();
}

uint64_t probe_budget_take_stride(void) {
    LOCKED;
    uint64_t largest = budget.largest_stride;
    budget.largest_stride = budget.meters[SYSCALL_METER].stride;
    return largest;
}

static bool measure_traps(GError **error) {
    PlacedProbes *own =
        budget.knows_trap_cost ? NULL : probe_cost_measure(budget.program, budget.meters, error);
    if (own)
        g_thread_pool_push(budget.remover, own, NULL);
    return budget.knows_trap_cost |= own != NULL;
}

Probe *probe_create(const ProbePlan *plan, GError **error) {
    G_STATIC_ASSERT(MAX_PROBE_METERS > 2 * MAX_TRIGGERS + 2 && SYSCALL_METER == OWN_METER + 1);
    if (!probe_budget_join(plan->backend, plan->percent, error))
        return NULL;
    if (!measure_traps(error)) {
        probe_budget_leave();
        return NULL;
    }
    LOCKED;
    uint32_t meter = SYSCALL_METER + 1;
    while (budget.probes[meter])
        meter++;
    Probe *probe = budget.probes[meter] = g_new(Probe, 1);
    *probe =
        (Probe){&budget.meters[meter], .cycle = plan->cycle, .never_closes = plan->never_closes,
                .gaps = g_array_new(false, false, sizeof(ProbeGap))};
    *probe->meter = (ProbeMeter){0};
    *credit_of(probe) = most_credit();
    placements_init(
        &probe->placements, budget.program, budget.remover,
        (ProbeCookie){.meter = meter % MAX_PROBE_METERS, .trigger = plan->trigger % MAX_TRIGGERS});
    return probe;
}

void probe_destroy(Probe *probe) {
    if (!probe)
        return;
    g_mutex_lock(&budget.lock);
    budget.probes[probe->meter - budget.meters] = NULL;
    g_mutex_unlock(&budget.lock);
    placements_clear(&probe->placements);
    g_array_unref(probe->gaps);
    g_free(probe);
    probe_budget_leave();
}

// One that has run out of credit stays in its gap.
void probe_set_enabled(Probe *probe, bool enabled) {
    LOCKED;
    probe->is_enabled = enabled;
    notice_closing(probe);
    if (!enabled)
        placements_disarm(&probe->placements);
    else if (!probe->gap_start)
        arm(probe);
    watch_for_forks();
}

bool probe_add_process(Probe *probe, const ProbeOrder *order, bool *was_covered, GError **error) {
    LOCKED;
    bool is_placed = placements_add(&probe->placements, order, was_covered, error);
    if (placements_need_narrowing(&probe->placements))
        arm(probe);
    watch_for_forks();
    return is_placed;
}

void probe_remove_process(Probe *probe, pid_t pid) {
    LOCKED;
    placements_remove(&probe->placements, pid);
}

GArray *probe_gaps(Probe *probe, uint64_t since, uint64_t now) {
    LOCKED;
    GArray *gaps = g_array_new(false, false, sizeof(ProbeGap));
    FOR_EACH_ELEMENT (const ProbeGap, gap, probe->gaps) {
        if (gap->end > since)
            g_array_append_vals(gaps, gap, 1);
    }
    notice_closing(probe);
    if (probe->gap_start && now > MAX(probe->gap_start, since))
        g_array_append_vals(gaps, (&(ProbeGap){probe->gap_start, now}), 1);
    return gaps;
}
