#include "view/report.h"

#define HIGH_GC_PERCENT 35
#define HIGH_SURVIVAL_PERCENT 25
#define LOW_NAMED_PERCENT 70
#define FEWEST_SAMPLES_FOR_ADVICE 20

// By the runtime's own clock if it keeps one, else by our samples.
static void find_productivity(Report *report) {
    const uint64_t *values = report->runtime.values;
    uint64_t cpu_time = values[FIGURE_CPU_TIME];
    report->gc_time = values[FIGURE_GC_TIME];
    if (report->gc_time == 0 && g_strcmp0(source_event(report->source)->name, "cpu") == 0) {
        cpu_time = 0;
        g_autoptr(GPtrArray) processes = summary_processes(report->summary);
        FOR_EACH (const Owner *, process, processes) {
            cpu_time += process->runtime ? process->weight : 0;
            report->gc_time += process->gc_weight;
        }
    } else if (report->gc_time == 0) {
        return;
    }
    report->knows_productivity = cpu_time > 0;
    report->gc_percent = MIN(percent_of(report->gc_time, cpu_time), 100);
}

static void advise(Report *report) {
    const Summary *summary = report->summary;
    const uint64_t *values = report->runtime.values;
    if (summary->counts.kept < FEWEST_SAMPLES_FOR_ADVICE)
        return;
    if (report->knows_productivity && report->gc_percent > HIGH_GC_PERCENT) {
        bool survives = percent_of(values[FIGURE_COPIED_BYTES], values[FIGURE_ALLOCATED_BYTES]) >
                        HIGH_SURVIVAL_PERCENT;
        g_ptr_array_add(
            report->advice,
            g_strdup_printf("Productivity is low: %.0f%% of the time is GC. %s", report->gc_percent,
                            survives
                                ? "Much of what is allocated stays live; look for a leak, or try "
                                  "+RTS -A64m -F4."
                                : "Try +RTS -A64m, or see what allocates with 'record -e alloc'."));
    }
    double named = percent_of(summary->named_haskell_leaves, summary->haskell_leaves);
    if (summary->haskell_leaves > 0 && named < LOW_NAMED_PERCENT)
        g_ptr_array_add(report->advice,
                        g_strdup_printf("%.0f%% of the Haskell code sampled has no exact name; "
                                        "'ghc-spy inspect BINARY' says how to get more.",
                                        100 - named));
    if (percent_of(summary->counts.by_status[STACK_TRUNCATED], summary->counts.kept) > 5)
        g_ptr_array_add(
            report->advice,
            g_strdup(
                "Many stacks are cut short of their roots; record with a larger --max-stack."));
}

bool report_prepare(Report *report, const Source *source, const ReportOptions *options,
                    GError **error) {
    *report = (Report){source, summary_create(), .advice = g_ptr_array_new_with_free_func(g_free)};
    source_replay(source, summary_consumer(report->summary));
    call_tree_finish(report->summary->tree, HEAVIEST_FIRST);
    report->functions = totals_by(report->summary->tree, BY_FUNCTION);
    // The runtime counts for a whole process.
    if (!selector_picks_stacks(source->selector)) {
        report->runtime = runtime_totals_sum(source->recording->figures, source->selector);
        find_productivity(report);
    }
    advise(report);
    report->subject = options->function
                          ? totals_find_function(report->functions, options->function, error)
                          : NULL;
    return !options->function || report->subject;
}

void report_clear(Report *report) {
    g_clear_pointer(&report->functions, g_array_unref);
    g_clear_pointer(&report->advice, g_ptr_array_unref);
    g_clear_pointer(&report->summary, summary_destroy);
}
