// Findings about threads that pile up, wait for each other, or do work that is thrown away.
#include "analysis/findings/evidence.h"

#include "analysis/threads/locks.h"
#include "profile/amounts.h"

#define FEWEST_SPARKS 1000

// Such as " in Main.serve", or nothing.
static char *in_function(Text function) {
    return g_strconcat(function ? " in " : "", function, NULL);
}

static void report_convoy(const Evidence *evidence, const Lock *lock, uint64_t duration) {
    g_autofree char *waiter = in_function(lock->waiter.function);
    g_autofree char *holder = in_function(lock->holder.function);
    evidence_add_finding(
        evidence, "lock-convoy",
        fraction_of((uint64_t)((double)lock->waiting_time / lock->mean_queue), duration),
        g_strdup_printf(
            "Threads queue for one %s%s: %.0f at a time on average, for %s in all.%s%s%s",
            lock_kind_name(lock->kind), waiter, lock->mean_queue,
            spell_time(lock->waiting_time).text,
            *holder ? " The thread that holds it is mostly" : "", holder, *holder ? "." : ""),
        g_strdup("Do the slow part before taking the lock or after giving it back, or use one lock "
                 "for each key."));
}

static void report_restarts(const Evidence *evidence, const Transaction *transaction,
                            uint64_t duration) {
    g_autofree char *place = in_function(transaction->place.function);
    evidence_add_finding(
        evidence, "stm-restarts", fraction_of(transaction->doomed_time, duration),
        g_strdup_printf("A transaction%s keeps starting again, because other threads write a TVar "
                        "that it has read. %.0f%% of its %s is thrown away.",
                        place, percent_of(transaction->doomed_time, transaction->time),
                        spell_time(transaction->time).text),
        g_strdup("Make it shorter: read fewer TVars in it, and compute after 'atomically' has "
                 "returned."));
}

void evidence_add_thread_leak(const Evidence *evidence, const ThreadGrowth *threads,
                              uint64_t held_bytes) {
    if (evidence_has_finding(evidence, "thread-leak"))
        return;
    g_autofree char *place = in_function(threads->function);
    bool are_finished = threads->finished > threads->last / 2;
    g_autoptr(GString) problem = g_string_new(NULL);
    if (threads->last > threads->first + threads->first / 10)
        g_string_printf(problem, "The number of threads grows steadily, from %s to %s in %s.",
                        spell_count(threads->first).text, spell_count(threads->last).text,
                        spell_time(threads->duration).text);
    else
        g_string_printf(problem, "%s threads stay in memory.", spell_count(threads->last).text);
    if (are_finished)
        g_string_append_printf(problem, " %s of them have finished.",
                               spell_count(threads->finished).text);
    else if (*place)
        g_string_append_printf(problem, " Most wait%s.", place);
    if (held_bytes)
        g_string_append_printf(problem, " With them, live data has grown by %s.",
                               spell_bytes(held_bytes).text);
    if (evidence->has_finished && !are_finished)
        g_string_append(problem,
                        " That is a leak unless the program waits for them all before it ends.");
    // A thread takes about a kilobyte at the least.
    evidence_add_finding(evidence, "thread-leak",
                         fraction_of(MAX(threads->last * KIB, held_bytes),
                                     MAX(evidence->totals.values[FIGURE_LIVE_BYTES], 1)),
                         g_strdup(problem->str),
                         g_strdup(are_finished
                                      ? "A ThreadId keeps its thread in memory, so drop it when "
                                        "the thread ends, or keep it with mkWeakThreadId."
                                      : "See that each thread is woken or cancelled, as withAsync "
                                        "and timeout do. 'ghc-spy dump' lists their stacks."));
}

static void find_in_wall_profile(const Evidence *evidence) {
    g_autoptr(Locks) locks = locks_of(evidence->source);
    FOR_EACH_ELEMENT (const Lock, lock, locks->locks) {
        if (lock->is_convoy)
            report_convoy(evidence, lock, locks->duration);
    }
    FOR_EACH_ELEMENT (const Transaction, transaction, locks->transactions) {
        if (transaction->is_starved)
            report_restarts(evidence, transaction, locks->duration);
    }
    if (locks->threads.is_leak)
        evidence_add_thread_leak(evidence, &locks->threads, 0);
}

static void find_wasted_sparks(const Evidence *evidence) {
    const MetricSet *sparks = source_latest_metrics(evidence->source, "sparks");
    uint64_t converted = metric_set_value(sparks, "converted");
    uint64_t all = metric_set_value(sparks, "created") + metric_set_value(sparks, "overflowed");
    uint64_t cpus = evidence_cpus(evidence);
    if (all < FEWEST_SPARKS || evidence_setting(evidence, "capabilities") != 1 || cpus < 2 ||
        converted > all / 10)
        return;
    g_autofree char *how = evidence_how_to_set(evidence, "-N");
    evidence_add_finding(evidence, "unused-sparks", 1 - 1 / (double)cpus,
                         g_strdup_printf("The program made %s sparks for parallel work, but has "
                                         "one capability to run them on, though it may use %" PRIu64
                                         " CPUs.",
                                         spell_count(all).text, cpus),
                         g_strdup_printf("%s.", how));
}

void find_thread_trouble(const Evidence *evidence) {
    find_in_wall_profile(evidence);
    find_wasted_sparks(evidence);
}
