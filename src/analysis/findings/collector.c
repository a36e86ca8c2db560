// Findings about time that the garbage collector takes, and that an RTS option would give back.
#include "analysis/findings/evidence.h"

#include "base/clock.h"
#include "profile/amounts.h"

// Less time than this is too little to measure, or to care about.
#define LEAST_GC_TIME (60 * MILLISECOND)
#define HIGH_GC_SHARE 0.25
// GHC's default nursery is 1 MiB up to 9.0, and 4 MiB from 9.2. A larger one was chosen by someone.
#define DEFAULT_NURSERY (4 * MIB)
#define LARGE_NURSERY (64 * MIB)

typedef struct {
    uint64_t count;
    uint64_t copied_bytes;
} IdleCollections;

// Between two readings of the figures, allocation causes a major collection only after minor ones
// have filled the old generation. One that comes alone, with the nursery far from full, was not
// caused by allocation.
static IdleCollections sum_idle_collections(const Evidence *evidence) {
    uint64_t nursery = MAX(evidence_setting(evidence, "nursery_bytes"), MIB);
    IdleCollections idle = {0};
    for (guint i = 1; i < evidence->figures->len; i++) {
        RuntimeTotals step =
            runtime_totals_between(&g_array_index(evidence->figures, RuntimeFigures, i - 1),
                                   &g_array_index(evidence->figures, RuntimeFigures, i));
        uint64_t majors = runtime_major_collections(&step);
        if (majors == runtime_collection_count(&step) &&
            step.values[FIGURE_ALLOCATED_BYTES] < majors * nursery) {
            idle.count += majors;
            idle.copied_bytes += step.values[FIGURE_COPIED_BYTES];
        }
    }
    return idle;
}

// The threaded runtime collects the whole heap whenever the program has been idle for -I seconds:
// see handle_tick in rts/Timer.c. Collections that come faster than that are the program's own.
static bool find_idle_collections(const Evidence *evidence) {
    uint64_t delay = evidence_setting(evidence, "idle_gc_nanoseconds");
    IdleCollections idle = sum_idle_collections(evidence);
    uint64_t count = idle.count;
    uint64_t majors = runtime_major_collections(&evidence->totals);
    if (delay == 0 || count < 3 || count < majors / 4 || count > evidence->duration / delay + 1 ||
        fraction_of(evidence->gc_time, evidence->cpu_time) < 0.5)
        return false;
    // A collection's work is what it copies. The non-moving collector copies next to nothing, so
    // there they are judged by their number.
    double share = fraction_of(idle.copied_bytes, evidence->totals.values[FIGURE_COPIED_BYTES]);
    uint64_t time =
        (uint64_t)((double)evidence->gc_time *
                   MAX(share, fraction_of(count, runtime_collection_count(&evidence->totals))));
    if (time < LEAST_GC_TIME / 2 || fraction_of(time, evidence->duration) < 0.01)
        return false;
    g_autofree char *how = evidence_how_to_set(evidence, "-Iw60");
    evidence_add_finding(
        evidence, "idle-gc", fraction_of(time, evidence->cpu_time),
        g_strdup_printf(
            "The runtime collects the whole heap each time the program falls idle: %s times "
            "in %s, which took about %s of its %s of CPU time.",
            spell_count(count).text, spell_time(evidence->duration).text, spell_time(time).text,
            spell_time(evidence->cpu_time).text),
        g_strdup_printf("%s, which allows one such collection a minute.", how));
    return true;
}

// A parallel collection cannot start or end until each of its threads has had a CPU.
static bool find_too_many_capabilities(const Evidence *evidence) {
    uint64_t capabilities = evidence_setting(evidence, "capabilities");
    uint64_t cpus = evidence_cpus(evidence);
    if (cpus == 0 || capabilities <= cpus || !evidence_setting(evidence, "parallel_gc") ||
        fraction_of(evidence->gc_time, evidence->cpu_time) < HIGH_GC_SHARE)
        return false;
    g_autofree char *option = g_strdup_printf("-N%" PRIu64, cpus);
    g_autofree char *how = evidence_how_to_set(evidence, option);
    evidence_add_finding(
        evidence, "too-many-capabilities", fraction_of(evidence->gc_time, evidence->cpu_time),
        g_strdup_printf(
            "The program runs with -N%" PRIu64 " but may use only %" PRIu64 " CPU%s%s, so the "
            "collector's threads wait for each other. Collecting takes %.0f%% of its CPU time.",
            capabilities, cpus, plural(cpus),
            cpus < evidence_setting(evidence, "cpus") ? " by its quota" : "",
            percent_of(evidence->gc_time, evidence->cpu_time)),
        g_strdup_printf("%s, in place of any other -N.", how));
    return true;
}

// A stall makes the wait before a collection long too, but has a remedy of its own.
static bool find_wasteful_parallel_collection(const Evidence *evidence) {
    bool has_stalls = evidence_has_finding(evidence, "gc-stall");
    uint64_t waiting = evidence->gc_spinning + (has_stalls ? 0 : evidence->gc_gathering);
    if (evidence_setting(evidence, "capabilities") < 2 ||
        !evidence_setting(evidence, "parallel_gc") ||
        fraction_of(waiting, evidence->cpu_time) < HIGH_GC_SHARE)
        return false;
    g_autofree char *how = evidence_how_to_set(evidence, "-qg");
    evidence_add_finding(
        evidence, "parallel-gc", fraction_of(waiting, evidence->cpu_time),
        g_strdup_printf(
            "The threads of the parallel collector spend %s, or %.0f%% of the CPU time, "
            "waiting for each other.",
            spell_time(waiting).text, percent_of(waiting, evidence->cpu_time)),
        g_strdup_printf("%s, which collects on one thread.", how));
    return true;
}

// A larger nursery saves copying only the data that would have died in it. With a large one, each
// collection copies at most the live data, and data that stays to the end is still copied about
// five times: twice to be promoted, and again at each doubling of the heap.
static double copying_saved(const RuntimeTotals *totals) {
    double live = (double)totals->values[FIGURE_PEAK_LIVE_BYTES];
    double collections = (double)totals->values[FIGURE_ALLOCATED_BYTES] / (double)LARGE_NURSERY;
    double copied = (double)totals->values[FIGURE_COPIED_BYTES];
    double remaining = collections * MIN(live, (double)LARGE_NURSERY) + 5 * live;
    return live > 0 && copied > remaining ? 1 - remaining / copied : 0;
}

static void find_small_nursery(const Evidence *evidence) {
    const RuntimeTotals *totals = &evidence->totals;
    uint64_t nursery = evidence_setting(evidence, "nursery_bytes");
    uint64_t count = runtime_collection_count(totals);
    // Each collection has a fixed cost too, which tells when the nursery is tiny.
    double saved = nursery < MIB / 2 ? MAX(copying_saved(totals), 0.5) : copying_saved(totals);
    if (nursery == 0 || nursery > DEFAULT_NURSERY || count < 50 || saved < 0.5 ||
        totals->values[FIGURE_ALLOCATED_BYTES] / count < nursery / 2 ||
        fraction_of(evidence->gc_time, evidence->cpu_time) < HIGH_GC_SHARE)
        return;
    g_autofree char *how = evidence_how_to_set(evidence, "-A64m");
    evidence_add_finding(
        evidence, "small-nursery", saved * fraction_of(evidence->gc_time, evidence->cpu_time),
        g_strdup_printf(
            "Collecting takes %.0f%% of the CPU time. The nursery, where new data goes, holds "
            "only %s, so it filled %s times in %s, often before its data could die.",
            percent_of(evidence->gc_time, evidence->cpu_time), spell_bytes(nursery).text,
            spell_count(count).text, spell_time(evidence->duration).text),
        g_strdup_printf("%s, which takes 64 MiB of memory for each capability.", how));
}

// Each cause would explain the same time, so only the first that fits is reported.
void find_collector_trouble(const Evidence *evidence) {
    if (evidence->gc_time >= LEAST_GC_TIME && !find_idle_collections(evidence) &&
        !find_too_many_capabilities(evidence) && !find_wasteful_parallel_collection(evidence))
        find_small_nursery(evidence);
}
