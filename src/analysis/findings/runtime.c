// Findings about what the runtime does for the program: bound threads, foreign calls, transactions.
#include "analysis/findings/evidence.h"

#include "analysis/query/own_code.h"
#include "analysis/threads/waiting_place.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/tally.h"
#include "profile/wait_frames.h"

#define LEAST_SHARE 0.25
// A program that mostly sleeps spends its little CPU time on such things, and loses nothing by it.
#define LEAST_SHARE_OF_CORE 0.1
#define LEAST_TIME (60 * MILLISECOND)
#define LONG_LOOP (2 * SECOND)
#define LEAST_BLOCKED_SHARE 0.1
#define LEAST_BLOCKED_TIME (200 * MILLISECOND)

static bool is_costly(const Evidence *evidence, uint64_t time) {
    return time >= LEAST_TIME && fraction_of(time, evidence->cpu_time) >= LEAST_SHARE &&
           fraction_of(time, evidence->duration) >= LEAST_SHARE_OF_CORE;
}

// Each switch has a bound thread on one side, and about half of its cost falls there. Workers also
// wake each other, as with several capabilities, and that is not counted.
static void find_bound_thread(const Evidence *evidence) {
    const RuntimeCosts *costs = &evidence->runtime_costs;
    uint64_t time = MIN(costs->handing_over, 2 * costs->handing_over_bound);
    if (!is_costly(evidence, time))
        return;
    bool is_main = costs->handing_over_main > costs->handing_over_bound / 2;
    evidence_add_finding(
        evidence, "bound-thread", fraction_of(time, evidence->cpu_time),
        g_strdup_printf(
            "%.0f%% of the CPU time goes to switching OS threads. %s is bound to an OS thread, so "
            "each turn that it takes with another thread needs such a switch.",
            percent_of(time, evidence->cpu_time),
            is_main ? "The main thread" : "A thread of forkOS, or a callback from C,"),
        g_strdup(
            is_main
                ? "Wrap the body of main in runInUnboundThread."
                : "Use forkIO or runInUnboundThread, unless a C library needs that OS thread."));
}

static void find_safe_calls(const Evidence *evidence) {
    GHashTable *callers = evidence->runtime_costs.safe_callers;
    uint64_t time = tally_sum(callers);
    if (!is_costly(evidence, time))
        return;
    evidence_add_finding(
        evidence, "safe-calls", fraction_of(time, evidence->cpu_time),
        g_strdup_printf(
            "%.0f%% of the CPU time goes to leaving and entering Haskell for safe foreign calls, "
            "above all those of %s. The C functions' own time is not in that.",
            percent_of(time, evidence->cpu_time), tally_heaviest(callers, NULL)),
        g_strdup("Import the function as unsafe, if it is quick and never calls Haskell. Otherwise "
                 "do more work in each call."));
}

// Each read or write searches the transaction's log from its start. In a short log that is a small
// part of a transaction's cost.
static void find_large_transaction(const Evidence *evidence) {
    GHashTable *users = evidence->runtime_costs.tvar_users;
    uint64_t time = tally_sum(users);
    if (!is_costly(evidence, time) || fraction_of(time, evidence->cpu_time) < 0.5)
        return;
    evidence_add_finding(
        evidence, "large-transaction", fraction_of(time, evidence->cpu_time),
        g_strdup_printf(
            "%.0f%% of the CPU time goes to finding TVars in a transaction's log, above all in %s. "
            "Each use of a TVar searches all that the transaction has used before.",
            percent_of(time, evidence->cpu_time), tally_heaviest(users, NULL)),
        g_strdup("Use fewer TVars in each 'atomically': split it, or read with readTVarIO."));
}

// A thread gives way to others only when it allocates. A loop that does not may be sound numeric
// code, or may be starving the very thread that it waits for.
static void doubt_loop(const Evidence *evidence) {
    const RuntimeFigures *all = (const RuntimeFigures *)evidence->figures->data;
    const RuntimeFigures *last = evidence->figures->len ? all + evidence->figures->len - 1 : NULL;
    const RuntimeFigures *first = last;
    while (first > all &&
           first[-1].values[FIGURE_ALLOCATED_BYTES] == last->values[FIGURE_ALLOCATED_BYTES])
        first--;
    if (evidence->has_finished || !last || last->time - first->time < LONG_LOOP ||
        runtime_totals_between(first, last).values[FIGURE_CPU_TIME] <
            (last->time - first->time) / 4)
        return;
    evidence_add_doubt(
        evidence,
        "For the last %s, %s has run without allocating. Such a loop, or an unsafe foreign call, "
        "keeps the other threads of its capability from running; 'ghc-spy dump' shows if any is "
        "runnable. A loop gives way with yield or -fno-omit-yields.",
        spell_time(last->time - first->time).text, or_empty(evidence->process->name));
}

// The samples of one listing of the threads come together, and have one time.
typedef struct {
    const char *reason; // that a thread has while its call holds up the others
    GHashTable *packages;
    GHashTable *callers; // tallies of the time in which others were held up
    GHashTable *others;
    uint64_t blocked;
    uint64_t time;
    const Frame *caller; // these three are of the listing at that time
    uint64_t call_weight;
    const Frame *other;
} BlockingSearch;

static void end_listing(BlockingSearch *search) {
    if (search->caller && search->other) {
        search->blocked += search->call_weight;
        tally_add(search->callers, search->caller->name, search->call_weight);
        tally_add(search->others, search->other->name, search->call_weight);
    }
    search->caller = search->other = NULL;
}

// A thread that is off its CPU may also be waiting for a page, or be stopped.
static bool is_in_c(const ShownStack *stack, const char *reason) {
    return strcmp(reason, FRAME_OFF_CPU) != 0 ||
           (stack->depth > 1 && stack->frames[stack->depth - 2].frame->kind == FRAME_FOREIGN);
}

// A thread that waits for an MVar, a TVar or a later time would not have run anyway. One whose
// delay is over counts as runnable.
static void look_for_blocking(void *context, const Sample *sample, const ShownStack *stack,
                              size_t root_count) {
    BlockingSearch *search = context;
    if (sample->time != search->time)
        end_listing(search);
    search->time = sample->time;
    const char *reason = sample_wait_reason(sample);
    if (!reason)
        return;
    const Frame *place = own_waiting_place(search->packages, stack);
    if (strcmp(reason, search->reason) == 0 && is_in_c(stack, reason)) {
        search->caller = place;
        search->call_weight = sample->weight;
    } else if (strcmp(reason, FRAME_RUNNABLE) == 0 ||
               (strcmp(reason, FRAME_WAITING_IO) == 0 &&
                strcmp(search->reason, FRAME_OFF_CPU) != 0)) {
        // The I/O manager is held up too, but one of the program's own threads says more.
        if (search->other && !frame_is_plumbing(search->other) &&
            search->other->kind == FRAME_HASKELL)
            return;
        search->other = place ? place : stack->frames[stack->depth - 1].frame;
    }
}

// Without -threaded any foreign call stops the other threads. With it only an unsafe one does, and
// only those of its capability, unless they need a collection: that is gc-stall.
static void find_blocking_call(const Evidence *evidence) {
    Source wall;
    bool is_threaded = evidence_setting(evidence, "threaded");
    if (!evidence->settings || evidence_has_finding(evidence, "gc-stall") ||
        !source_find_event(evidence->source, EVENT_WALL, &wall))
        return;
    g_autoptr(GHashTable) packages = own_packages_of(wall.recording);
    g_autoptr(GHashTable) callers = tally_create();
    g_autoptr(GHashTable) others = tally_create();
    BlockingSearch search = {is_threaded ? FRAME_OFF_CPU : FRAME_WAITING_FOREIGN, packages, callers,
                             others};
    source_replay(&wall, (StackConsumer){&search, look_for_blocking});
    end_listing(&search);
    double share = fraction_of(search.blocked, evidence->duration);
    if (search.blocked < LEAST_BLOCKED_TIME || share < LEAST_BLOCKED_SHARE)
        return;
    evidence_add_finding(
        evidence, "blocking-call", share,
        g_strdup_printf("For %s of %s, %s foreign call of %s stopped %s, such as the one in %s.%s",
                        spell_time(MIN(search.blocked, evidence->duration)).text,
                        spell_time(evidence->duration).text, is_threaded ? "an unsafe" : "a",
                        tally_heaviest(callers, NULL),
                        is_threaded ? "threads that could have run" : "every thread",
                        tally_heaviest(others, NULL),
                        is_threaded ? "" : " Without -threaded, all threads share one OS thread."),
        g_strdup(is_threaded ? "Make that foreign import safe." : "Link it with -threaded."));
}

void find_runtime_trouble(const Evidence *evidence) {
    find_bound_thread(evidence);
    find_safe_calls(evidence);
    find_large_transaction(evidence);
    find_blocking_call(evidence);
    doubt_loop(evidence);
}
