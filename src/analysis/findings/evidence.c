#include "analysis/findings/evidence.h"

#include "analysis/findings/overloaded.h"
#include "analysis/query/own_code.h"
#include "analysis/threads/waiting_place.h"
#include "profile/amounts.h"
#include "profile/collector_totals.h"
#include "profile/deep_chains.h"
#include "profile/tally.h"

// Gathering evidence takes several passes over the recording for each process. A recording of a
// whole machine may hold thousands, so only the busiest and the largest are judged.
#define MOST_PROCESSES 8

static bool is_waiting_for_others(const Sample *sample) {
    for (size_t i = 0; i < sample->depth; i++) {
        if (collector_function_waits(sample->stack[i]->frames[0].name, i + 1 == sample->depth))
            return true;
    }
    return false;
}

static bool is_gathering_threads(const Sample *sample) {
    for (size_t i = 0; i < sample->depth; i++) {
        if (strcmp(sample->stack[i]->frames[0].name, "waitForGcThreads") == 0)
            return true;
    }
    return false;
}

static void take_cpu_sample(void *context, const Sample *sample, const ShownStack *stack,
                            size_t root_count) {
    Evidence *evidence = context;
    evidence->cpu_time += sample->weight;
    if (sample->activity == ACTIVITY_GC) {
        evidence->gc_time += sample->weight;
        evidence->gc_spinning += is_waiting_for_others(sample) ? sample->weight : 0;
    } else if (sample->activity != ACTIVITY_HASKELL && is_gathering_threads(sample)) {
        evidence->gc_gathering += sample->weight;
    }
    collector_totals_add(evidence->collector, sample);
    runtime_costs_add(&evidence->runtime_costs, sample);
    overloaded_functions_add(evidence->overloaded, sample);
    deep_chains_add(evidence->chains, sample, stack->frames + root_count,
                    stack->depth - root_count);
}

static void gather(Evidence *evidence) {
    const Source *source = evidence->source;
    const GArray *all = source->recording->figures;
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, all) {
        if (figures->process == evidence->process &&
            selector_holds_time(source->selector, figures->time))
            g_array_append_vals(evidence->figures, figures, 1);
    }
    evidence->totals = runtime_totals_sum(all, source->selector);
    evidence->duration =
        evidence->totals.is_known ? evidence->totals.duration : source_duration(source);
    FOR_EACH_ELEMENT (const MetricSet, set, source->recording->metrics) {
        if (set->process == evidence->process && strcmp(set->topic, TOPIC_EXIT) == 0)
            evidence->ending = ending_of(set);
    }
    evidence->has_exited = evidence->ending.process;
    evidence->has_finished = evidence->has_exited && !evidence->ending.was_killed &&
                             !ending_lacked_memory(&evidence->ending);
    evidence->settings = source_latest_metrics(source, "settings");
    Source cpu;
    if (source_find_event(source, EVENT_CPU, &cpu)) {
        source_replay(&cpu, (StackConsumer){evidence, take_cpu_sample});
    } else {
        evidence->cpu_time = evidence->totals.values[FIGURE_CPU_TIME];
        evidence->gc_time = evidence->totals.values[FIGURE_GC_TIME];
    }
}

typedef struct {
    const SampledProcess *process;
    uint64_t size; // its CPU time and its memory as one figure: a second counts as a gigabyte
} Candidate;

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left;
    const Candidate *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->process->id, b->process->id);
}

static GArray *choose_processes(const Source *source) {
    const Recording *recording = source->recording;
    g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
    FOR_EACH_ELEMENT (RuntimeFigures, figures, recording->figures) {
        if (selector_holds_time(source->selector, figures->time))
            g_hash_table_insert(latest, (void *)figures->process, figures);
    }
    GArray *chosen = g_array_new(false, false, sizeof(Candidate));
    FOR_EACH_VALUE (const SampledProcess *, process, recording->processes) {
        const RuntimeFigures *figures = g_hash_table_lookup(latest, process);
        Candidate candidate = {process, figures ? figures->values[FIGURE_CPU_TIME] +
                                                      figures->values[FIGURE_RESIDENT_BYTES]
                                                : 0};
        if ((figures || process->runtime) && selector_holds_process(source->selector, process))
            g_array_append_val(chosen, candidate);
    }
    // A program's own log has no other process.
    if (recording->has_own_censuses && g_hash_table_size(recording->processes) == 0)
        g_array_append_vals(chosen, &(Candidate){&recording->main_process}, 1);
    g_array_sort(chosen, compare_candidates);
    return g_array_set_size(chosen, MIN(chosen->len, MOST_PROCESSES));
}

void evidence_for_each(const Source *source, GArray *findings, GPtrArray *doubts,
                       void (*judge)(const Evidence *)) {
    g_autoptr(GArray) candidates = choose_processes(source);
    for (guint i = 0; i < candidates->len; i++) {
        const SampledProcess *process = g_array_index(candidates, Candidate, i).process;
        g_autoptr(Selector) selector = selector_of_process(source->selector, process);
        g_autoptr(GArray) figures = g_array_new(false, false, sizeof(RuntimeFigures));
        g_autoptr(GHashTable) chains = deep_chains_create();
        g_autoptr(GHashTable) overloaded = overloaded_functions_create();
        g_autoptr(GHashTable) collector = collector_totals_create();
        g_autoptr(GHashTable) safe_callers = tally_create();
        g_autoptr(GHashTable) tvar_users = tally_create();
        Source whole = {source->recording, selector};
        Evidence evidence = {&whole,
                             process,
                             figures,
                             .chains = chains,
                             .overloaded = overloaded,
                             .collector = collector,
                             .runtime_costs = {safe_callers, tvar_users},
                             .doubts = doubts,
                             .findings = findings,
                             .first_finding = findings->len};
        gather(&evidence);
        judge(&evidence);
    }
}

uint64_t evidence_setting(const Evidence *evidence, const char *name) {
    return metric_set_value(evidence->settings, name);
}

bool evidence_has_collector(const Evidence *evidence, const char *kind) {
    return g_strcmp0(metric_set_text(evidence->settings, "collector"), kind) == 0;
}

uint64_t evidence_cpus(const Evidence *evidence) {
    uint64_t cpus = evidence_setting(evidence, "cpus");
    uint64_t quota = evidence_setting(evidence, "cpu_quota_percent");
    return quota ? MIN(cpus, (quota + 99) / 100) : cpus;
}

void evidence_add_finding(const Evidence *evidence, const char *id, double cost, char *problem,
                          char *remedy) {
    Finding finding = {id, problem, remedy, cost};
    if (recording_process_count(evidence->source->recording) > 1) {
        finding.problem = g_strdup_printf("%s (pid %u): %s", or_empty(evidence->process->name),
                                          evidence->process->pid, problem);
        g_free(problem);
    }
    g_array_append_val(evidence->findings, finding);
}

void evidence_add_doubt(const Evidence *evidence, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (evidence->doubts)
        notes_take(evidence->doubts, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

bool evidence_has_finding(const Evidence *evidence, const char *id) {
    for (guint i = evidence->first_finding; i < evidence->findings->len; i++) {
        if (strcmp(g_array_index(evidence->findings, Finding, i).id, id) == 0)
            return true;
    }
    return false;
}

// Unless it was linked with -rtsopts, a program refuses nearly every RTS option, and exits.
char *evidence_how_to_set(const Evidence *evidence, const char *option) {
    const MetricSet *settings = evidence->settings;
    const Metric *allowed = settings ? metric_set_find(settings, "rts_options") : NULL;
    if (!allowed)
        return g_strdup_printf("Link it with -with-rtsopts=%s", option);
    if (g_strcmp0(allowed->text, "all") == 0)
        return g_strdup_printf("Run it with +RTS %s", option);
    return g_strdup_printf("It was linked without -rtsopts, so link it with -with-rtsopts=%s",
                           option);
}

char *evidence_command_to_record(const Evidence *evidence, const char *events) {
    if (evidence->has_exited)
        return g_strdup_printf("ghc-spy record -e %s -- COMMAND", events);
    return g_strdup_printf("ghc-spy record -e %s -p %u", events, evidence->process->pid);
}

char *evidence_how_to_record(const Evidence *evidence, const char *events) {
    g_autofree char *command = evidence_command_to_record(evidence, events);
    return g_strdup_printf("'%s'", command);
}

GArray *evidence_readings(const Evidence *evidence, const char *topic, const char *row) {
    GArray *readings = readings_create();
    g_autoptr(GArray) sets = source_metrics(evidence->source, topic);
    FOR_EACH_ELEMENT (const MetricSet, set, sets) {
        if (metric_set_find(set, row))
            readings_add(readings, set->time, metric_set_value(set, row));
    }
    return readings;
}

// A slow leak is a fraction of a descriptor a second.
char *describe_growth(Growth growth, WeightUnit unit) {
    bool is_slow = growth.per_second < 10;
    double rate = CLAMP(growth.per_second * (is_slow ? 60 : 1), 0, 1e18);
    return g_strdup_printf(
        "by %s a %s: from %s to %s in %s", spell_weight((uint64_t)rate, unit).text,
        is_slow ? "minute" : "second", spell_weight(growth.start.value, unit).text,
        spell_weight(growth.end.value, unit).text, spell_time(growth_duration(growth)).text);
}

typedef struct {
    GHashTable *packages;
    GHashTable *functions; // a tally
    uint64_t weight;
} FunctionSearch;

static void charge_function(void *context, const Sample *sample, const ShownStack *stack,
                            size_t root_count) {
    FunctionSearch *search = context;
    const Frame *frame = own_waiting_place(search->packages, stack);
    if (!frame)
        return;
    tally_add(search->functions, frame->name, sample->weight);
    search->weight += sample->weight;
}

Text evidence_heaviest_function(const Evidence *evidence, const char *event, double *share) {
    Source view;
    if (!source_find_event(evidence->source, event, &view))
        return NULL;
    g_autoptr(GHashTable) packages = own_packages_of(view.recording);
    g_autoptr(GHashTable) functions = tally_create();
    FunctionSearch search = {packages, functions};
    source_replay(&view, (StackConsumer){&search, charge_function});
    uint64_t weight = 0;
    Text function = tally_heaviest(functions, &weight);
    *share = fraction_of(weight, search.weight);
    return function;
}
