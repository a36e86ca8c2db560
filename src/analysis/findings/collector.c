// Findings about the time that the garbage collector takes. Each rests on the phase that has it.
#include "analysis/findings/evidence.h"

#include "analysis/runtime/pauses.h"
#include "profile/amounts.h"
#include "profile/collector_totals.h"

// Less time than this is too little to measure, or to care about.
#define LEAST_GC_TIME (60 * MILLISECOND)
#define HIGH_GC_SHARE 0.25
// GHC's default nursery is 1 MiB up to 9.0, and 4 MiB from 9.2. A larger one was chosen by someone.
#define DEFAULT_NURSERY (4 * MIB)
#define LARGE_NURSERY (64 * MIB)
// Of the CPU time, for a cause that is seen by itself.
#define NOTABLE_SHARE 0.15
#define LONG_PAUSE (50 * MILLISECOND)
#define LARGE_HEAP (32 * MIB)
#define FEWEST_FORCED 3

// The collector's time in a kind of collection and a phase. NULL stands for any.
static uint64_t time_in(const Evidence *evidence, const char *kind, const char *phase) {
    g_autoptr(GArray) rows = collector_totals_by(evidence->collector, COLLECTOR_BY_PHASE, NULL, 0);
    uint64_t time = 0;
    FOR_EACH_ELEMENT (const CollectorRow, row, rows) {
        if ((!kind || g_strcmp0(row->kind, kind) == 0) &&
            (!phase || g_strcmp0(row->phase, phase) == 0))
            time += row->weight;
    }
    return time;
}

static bool is_notable(const Evidence *evidence, uint64_t time) {
    return time >= LEAST_GC_TIME && fraction_of(time, evidence->cpu_time) >= NOTABLE_SHARE &&
           fraction_of(time, evidence->gc_time) >= 0.4;
}

// A benchmark may collect once before it starts, and that is no fault.
static bool find_forced_collections(const Evidence *evidence) {
    g_autoptr(GArray) rows = collector_totals_by(evidence->collector, COLLECTOR_BY_ASKER, NULL, 0);
    Text asker = NULL;
    uint64_t time = 0;
    FOR_EACH_ELEMENT (const CollectorRow, row, rows) {
        asker = asker ? asker : row->asker;
        time += row->asker ? row->weight : 0;
    }
    if (time < LEAST_GC_TIME || fraction_of(time, evidence->cpu_time) < NOTABLE_SHARE)
        return false;
    bool are_major = time_in(evidence, FRAME_MAJOR, NULL) > evidence->gc_time / 2;
    uint64_t count = are_major ? runtime_major_collections(&evidence->totals)
                               : runtime_collection_count(&evidence->totals);
    // The runtime makes one more as the program exits.
    if (count < FEWEST_FORCED + (uint64_t)evidence->has_finished)
        return false;
    evidence_add_finding(
        evidence, "forced-gc", fraction_of(time, evidence->cpu_time),
        g_strdup_printf("%.0f%% of the CPU time goes to collections that %s asks for, as with "
                        "performGC. There were %s%s collections in %s.",
                        percent_of(time, evidence->cpu_time), asker, spell_count(count).text,
                        are_major ? " major" : "", spell_time(evidence->duration).text),
        g_strdup("Take that call out, or make it far less often. No RTS option makes it cheaper."));
    return true;
}

// An old mutable array is visited in every minor collection, whether or not it has been written.
// Any other old object is visited only in the one that follows a write.
static bool find_mutable_objects(const Evidence *evidence) {
    uint64_t time = time_in(evidence, NULL, PHASE_REMEMBERED);
    if (!is_notable(evidence, time))
        return false;
    g_autoptr(GArray) rows =
        collector_totals_by(evidence->collector, COLLECTOR_BY_PHASE | COLLECTOR_BY_OBJECT, NULL, 0);
    Text object = NULL;
    FOR_EACH_ELEMENT (const CollectorRow, row, rows)
        object = !object && g_strcmp0(row->phase, PHASE_REMEMBERED) == 0 ? row->object : object;
    g_autofree char *how = evidence_how_to_set(evidence, "-A64m");
    bool can_grow = evidence_setting(evidence, "nursery_bytes") < LARGE_NURSERY / 2;
    evidence_add_finding(
        evidence, "mutable-objects", fraction_of(time, evidence->cpu_time),
        g_strdup_printf("%.0f%% of the CPU time goes to the remembered set: each of %s collections "
                        "visits the old objects that may have been written%s%s.",
                        percent_of(time, evidence->cpu_time),
                        spell_count(runtime_collection_count(&evidence->totals)).text,
                        object ? ", above all " : "", or_empty(object)),
        g_strdup_printf(
            "%s%s%s%s",
            strstr(or_empty(object), "MUT_ARR_PTRS")
                ? "Keep fewer mutable arrays of boxed values: join them, freeze them, or unbox "
                  "them."
                : "Write to fewer old objects, or keep such values in an unboxed array.",
            can_grow ? " " : "", can_grow ? how : "",
            can_grow ? " to make those visits rarer meanwhile." : ""));
    return true;
}

static bool find_stable_pointers(const Evidence *evidence) {
    uint64_t time = time_in(evidence, NULL, PHASE_STABLE);
    if (!is_notable(evidence, time))
        return false;
    evidence_add_finding(
        evidence, "stable-pointers", fraction_of(time, evidence->cpu_time),
        g_strdup_printf("%.0f%% of the CPU time goes to the tables of StablePtrs and StableNames. "
                        "Every collection scans them, and they never shrink.",
                        percent_of(time, evidence->cpu_time)),
        g_strdup("Have fewer at any one time: call freeStablePtr or freeHaskellFunPtr as soon as "
                 "each is done with, or keep the values in a map behind one StablePtr."));
    return true;
}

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
        g_strdup_printf("The runtime collects the whole heap each time the program falls idle: %s "
                        "times in %s, which took about %s of its %s of CPU time.",
                        spell_count(count).text, spell_time(evidence->duration).text,
                        spell_time(time).text, spell_time(evidence->cpu_time).text),
        g_strdup_printf("%s, which allows one such collection a minute.", how));
    return true;
}

// The time in which the collector is seen to do none of its jobs. Where the C compiler has inlined
// the code in which its threads spin, that has no phase.
static uint64_t time_without_work(const Evidence *evidence) {
    g_autoptr(GArray) rows = collector_totals_by(evidence->collector, COLLECTOR_BY_PHASE, NULL, 0);
    uint64_t working = 0;
    FOR_EACH_ELEMENT (const CollectorRow, row, rows)
        working += row->phase && strcmp(row->phase, PHASE_WAITING) != 0 ? row->weight : 0;
    return evidence->gc_time - MIN(working, evidence->gc_time) + evidence->gc_gathering;
}

// A parallel collection cannot start or end until each of its threads has had a CPU. The runtime
// uses no more of them than its affinity allows, unless -qn says so, but knows nothing of a quota.
static bool find_too_many_capabilities(const Evidence *evidence) {
    uint64_t capabilities = evidence_setting(evidence, "capabilities");
    uint64_t cpus = evidence_cpus(evidence);
    if (cpus == 0 || capabilities <= cpus || !evidence_setting(evidence, "parallel_gc") ||
        fraction_of(evidence->gc_time, evidence->cpu_time) < HIGH_GC_SHARE ||
        fraction_of(time_without_work(evidence), evidence->cpu_time) < NOTABLE_SHARE)
        return false;
    g_autofree char *option = g_strdup_printf("-N%" PRIu64, cpus);
    g_autofree char *how = evidence_how_to_set(evidence, option);
    evidence_add_finding(
        evidence, "too-many-capabilities", fraction_of(evidence->gc_time, evidence->cpu_time),
        g_strdup_printf("The program runs with -N%" PRIu64 " but may use only %" PRIu64
                        " CPU%s%s, so the collector's threads wait for each other. Collecting "
                        "takes %.0f%% of its CPU time.",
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
    evidence_add_finding(evidence, "parallel-gc", fraction_of(waiting, evidence->cpu_time),
                         g_strdup_printf("The threads of the parallel collector spend %s, or "
                                         "%.0f%% of the CPU time, waiting for each other.",
                                         spell_time(waiting).text,
                                         percent_of(waiting, evidence->cpu_time)),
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

// Without samples of the collector's phases, the counts of collections must tell.
static bool copies_young_data(const Evidence *evidence) {
    uint64_t minor = time_in(evidence, FRAME_MINOR, NULL);
    uint64_t known = minor + time_in(evidence, FRAME_MAJOR, NULL);
    return known ? fraction_of(time_in(evidence, FRAME_MINOR, PHASE_COPYING), known) >= 0.3
                 : runtime_major_collections(&evidence->totals) <
                       runtime_collection_count(&evidence->totals) / 4;
}

static void find_small_nursery(const Evidence *evidence) {
    const RuntimeTotals *totals = &evidence->totals;
    uint64_t nursery = evidence_setting(evidence, "nursery_bytes");
    uint64_t count = runtime_collection_count(totals);
    // Each collection has a fixed cost too, which tells when the nursery is tiny.
    double saved = nursery < MIB / 2 ? MAX(copying_saved(totals), 0.5) : copying_saved(totals);
    if (nursery == 0 || nursery > DEFAULT_NURSERY || count < 50 || saved < 0.5 ||
        (nursery >= MIB / 2 && !copies_young_data(evidence)) ||
        totals->values[FIGURE_ALLOCATED_BYTES] / count < nursery / 2 ||
        fraction_of(evidence->gc_time, evidence->cpu_time) < HIGH_GC_SHARE)
        return;
    g_autofree char *how = evidence_how_to_set(evidence, "-A64m");
    evidence_add_finding(
        evidence, "small-nursery", saved * fraction_of(evidence->gc_time, evidence->cpu_time),
        g_strdup_printf(
            "Collecting takes %.0f%% of the CPU time. The nursery, where new data goes, holds only "
            "%s, so it filled %s times in %s, often before its data could die.",
            percent_of(evidence->gc_time, evidence->cpu_time), spell_bytes(nursery).text,
            spell_count(count).text, spell_time(evidence->duration).text),
        g_strdup_printf("%s, which takes 64 MiB of memory for each capability. Try -A16m too, "
                        "since a nursery that outgrows the CPU's cache slows other code.",
                        how));
}

// The major collections that found about as much alive as the one before, and as any did. A program
// that is building its data, or goes through phases, has few: its collections are that data's
// price.
static uint64_t count_repeated_majors(const Evidence *evidence, uint64_t *live) {
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, evidence->figures)
        *live = MAX(*live, figures_live_bytes(figures));
    uint64_t count = 0;
    for (guint i = 1; i < evidence->figures->len && *live >= LARGE_HEAP; i++) {
        const RuntimeFigures *now = &g_array_index(evidence->figures, RuntimeFigures, i);
        RuntimeTotals step = runtime_totals_between(now - 1, now);
        if (selector_holds_time(evidence->source->selector, now[-1].time / 2 + now->time / 2) &&
            fraction_of(MIN(figures_live_bytes(now - 1), figures_live_bytes(now)), *live) >= 0.85)
            count += runtime_major_collections(&step);
    }
    return count - MIN(count, evidence->has_finished);
}

// Pauses matter to a program that goes on. To one that runs to its end, only their sum does.
static void find_large_live_heap(const Evidence *evidence) {
    uint64_t live = 0;
    uint64_t majors = runtime_major_collections(&evidence->totals);
    uint64_t repeated = count_repeated_majors(evidence, &live);
    if (repeated < 2 || majors < 2 || repeated < majors / 8)
        return;
    g_auto(PauseSummary) pauses = {0};
    bool knows_pauses = pauses_summarise(evidence->source, &pauses);
    const Lengths *timed = &pauses.by_generation[MAX(evidence->totals.generation_count, 1) - 1];
    uint64_t time = knows_pauses && !time_in(evidence, NULL, NULL)
                        ? timed->total
                        : time_in(evidence, FRAME_MAJOR, NULL);
    uint64_t threads =
        evidence_setting(evidence, "parallel_gc") ? evidence_setting(evidence, "capabilities") : 1;
    uint64_t pause = knows_pauses ? timed->p99 : time / majors / MAX(threads, 1);
    double share = fraction_of(time, MAX(evidence->cpu_time, 1));
    if (pause < LONG_PAUSE || evidence_has_collector(evidence, "nonmoving") ||
        (evidence->has_finished && share < HIGH_GC_SHARE))
        return;
    g_autofree char *how = evidence_how_to_set(evidence, "--nonmoving-gc");
    evidence_add_finding(
        evidence, "large-live-heap", share,
        g_strdup_printf(
            "Each major collection goes through all %s of live data, and stops the program for %s "
            "%s. There were %s in %s, which took %.0f%% of the CPU time.",
            spell_bytes(live).text, knows_pauses ? "up to" : "about", spell_time(pause).text,
            spell_count(majors).text, spell_time(evidence->duration).text, 100 * share),
        g_strdup_printf(
            "Keep less, or keep it in unboxed arrays or a compact region, which are not gone "
            "through. %s%s for short pauses.",
            how, evidence_setting(evidence, "threaded") ? "" : " and link it with -threaded"));
}

// Each cause would explain the same time, so only the first that fits is reported.
void find_collector_trouble(const Evidence *evidence) {
    bool takes_time = evidence->gc_time >= LEAST_GC_TIME;
    if (takes_time &&
        (find_forced_collections(evidence) || find_idle_collections(evidence) ||
         find_too_many_capabilities(evidence) || find_wasteful_parallel_collection(evidence)))
        return;
    find_large_live_heap(evidence);
    if (takes_time && !find_mutable_objects(evidence) && !find_stable_pointers(evidence))
        find_small_nursery(evidence);
}
