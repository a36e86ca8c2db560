// The finding about collections that cannot start. Each needs every Haskell thread to stop, and a
// thread notices that only when it allocates, or returns from an unsafe foreign call. Meanwhile all
// the others have stopped already.
#include "analysis/findings/evidence.h"

#include "analysis/runtime/pauses.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/probe_frames.h"
#include "profile/tally.h"

#define LEAST_SHARE 0.1
// On a busy machine a loop has a CPU for only a part of the time that others wait for it.
#define LEAST_LOOP_SHARE 0.25
#define GRAVE_WAIT (500 * MILLISECOND)
#define LONG_SAMPLED_WAIT (100 * MILLISECOND)

typedef struct {
    const GArray *waits; // of Interval, in order
    uint64_t thread;
    GHashTable *functions; // a tally of the Haskell code that the thread ran in those waits
} LoopSearch;

static void look_for_loop(void *context, const Sample *sample, const ShownStack *stack,
                          size_t root_count) {
    LoopSearch *search = context;
    size_t started = count_at_or_below(search->waits, sample->time);
    const Frame *leaf = stack->frames[stack->depth - 1].frame;
    if (sample->haskell_thread == search->thread && leaf->kind == FRAME_HASKELL && started > 0 &&
        sample->time < g_array_index(search->waits, Interval, started - 1).end)
        tally_add(search->functions, leaf->name, sample->weight);
}

// Without -e gc, the CPU samples that were taken during the waits can still name a loop. A thread
// that sleeps in an unsafe call has none. The result borrows its name from the recording.
static PauseCulprit sampled_loop(const Evidence *evidence, uint64_t thread, uint64_t stalled) {
    Source cpu;
    if (!source_find_event(evidence->source, EVENT_CPU, &cpu))
        return (PauseCulprit){0};
    g_autoptr(GArray) waits = g_array_new(false, false, sizeof(Interval));
    FOR_EACH_ELEMENT (const MetricSet, set, cpu.recording->metrics) {
        uint64_t waiting = MIN(metric_set_value(set, METRIC_WAITING), set->time);
        if (set->process == evidence->process && strcmp(set->topic, TOPIC_STALLS) == 0)
            g_array_append_vals(waits, (&(Interval){set->time - waiting, set->time}), 1);
    }
    g_array_sort(waits, compare_leading_key);
    g_autoptr(GHashTable) functions = tally_create();
    source_replay(&cpu, (StackConsumer){&(LoopSearch){waits, thread, functions}, look_for_loop});
    uint64_t weight = 0;
    Text function = tally_heaviest(functions, &weight);
    return (PauseCulprit){fraction_of(weight, stalled) >= LEAST_LOOP_SHARE ? function : NULL};
}

static char *describe_culprit(const PauseCulprit *culprit, uint64_t thread) {
    if (!culprit && !thread)
        return g_strdup("a thread that does not stop");
    if (!culprit)
        return g_strdup_printf("thread %" PRIu64 ", which does not stop", thread);
    const char *function = culprit->function ? culprit->function : "unknown code";
    return culprit->call ? g_strdup_printf("an unsafe call of %s from %s", culprit->call, function)
                         : g_strdup_printf("a loop that does not allocate, in %s", function);
}

static char *remedy_for(const Evidence *evidence, const PauseCulprit *culprit) {
    if (culprit)
        return g_strdup(culprit->call ? "Make that foreign import safe."
                                      : "Compile its module with -fno-omit-yields.");
    g_autofree char *how = evidence_how_to_record(evidence, "gc");
    return g_strdup_printf("It is in an unsafe foreign call, which should be safe, or in a loop "
                           "that does not allocate, "
                           "which needs -fno-omit-yields. %s names it.",
                           how);
}

void find_stalls(const Evidence *evidence) {
    uint64_t thread = 0;
    uint64_t stalled = pauses_stalled_time(evidence->source, &thread);
    g_auto(PauseSummary) pauses = {0};
    bool knows_pauses = pauses_summarise(evidence->source, &pauses);
    // With more capabilities than CPUs, waits for different collections follow each other so
    // closely that the looks cannot tell them from one.
    uint64_t collections = runtime_collection_count(&evidence->totals);
    bool is_crowded = evidence_setting(evidence, "capabilities") > evidence_cpus(evidence) &&
                      stalled / MAX(collections, 1) < LONG_WAIT / 2;
    bool is_long = knows_pauses ? pauses.longest_wait >= LONG_WAIT
                                : !is_crowded && pauses_longest_sampled_wait(evidence->source) >=
                                                     LONG_SAMPLED_WAIT;
    // Even a rare wait of this length decides the slowest requests.
    bool is_grave = knows_pauses && !pauses.is_throttled && pauses.longest_wait >= GRAVE_WAIT;
    if (!is_grave && (!is_long || fraction_of(stalled, evidence->duration) < LEAST_SHARE))
        return;
    const PauseCulprit *culprit = knows_pauses && pauses.culprits->len > 0
                                      ? &g_array_index(pauses.culprits, PauseCulprit, 0)
                                      : NULL;
    if (culprit && culprit->longest < LONG_WAIT)
        culprit = NULL;
    PauseCulprit loop = culprit ? (PauseCulprit){0} : sampled_loop(evidence, thread, stalled);
    culprit = loop.function ? &loop : culprit;
    g_autofree char *cause = describe_culprit(culprit, thread);
    evidence_add_finding(
        evidence, "gc-stall", fraction_of(stalled, evidence->duration),
        g_strdup_printf("For %s of %s, the program stood still while a collection waited for %s.",
                        spell_time(MIN(stalled, evidence->duration)).text,
                        spell_time(evidence->duration).text, cause),
        remedy_for(evidence, culprit));
}
