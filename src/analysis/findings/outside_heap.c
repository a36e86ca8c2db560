// Findings about resident memory that is not Haskell data.
#include "analysis/findings/evidence.h"

#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"

#include <math.h>

#define LEAST_BYTES (32 * MIB)
// Any program's memory grows for a moment.
#define LEAST_GROWTH_TIME (1500 * MILLISECOND)
#define FEWEST_FINALIZERS 10
#define FEWEST_CENSUSES_IN_STEP 6

static const MetricSet *census_with_most(const GArray *censuses, const char *row) {
    const MetricSet *most = NULL;
    FOR_EACH_ELEMENT (const MetricSet, census, censuses)
        most = !most || metric_set_value(census, row) > metric_set_value(most, row) ? census : most;
    return most;
}

// Whether foreign memory rises with the finalizers that wait, and falls when those have run. Two
// figures that only rise are in step whatever their causes, so a fall must have been seen.
static bool moves_with_finalizers(const GArray *censuses) {
    double n = censuses->len, x = 0, y = 0, xx = 0, yy = 0, xy = 0, before = 0;
    bool has_fallen = false;
    FOR_EACH_ELEMENT (const MetricSet, census, censuses) {
        double pending = (double)metric_set_value(census, HEAP_PENDING_FINALIZERS);
        double foreign = (double)metric_set_value(census, HEAP_FOREIGN);
        has_fallen |= before >= FEWEST_FINALIZERS && pending < before / 2;
        before = pending;
        x += pending / n;
        y += foreign / n;
        xx += pending * pending / n;
        yy += foreign * foreign / n;
        xy += pending * foreign / n;
    }
    return n >= FEWEST_CENSUSES_IN_STEP && has_fallen &&
           sqrt(yy - y * y) >= (double)LEAST_BYTES / 4 &&
           xy - x * y >= 0.8 * sqrt((xx - x * x) * (yy - y * y));
}

static bool find_pending_finalizers(const Evidence *evidence, const GArray *censuses) {
    const MetricSet *census = census_with_most(censuses, HEAP_PENDING_FINALIZERS);
    uint64_t foreign = metric_set_value(census, HEAP_FOREIGN);
    uint64_t held = MIN(metric_set_value(census, HEAP_PENDING_FINALIZER_BYTES), foreign);
    bool is_measured = held >= MAX(LEAST_BYTES, foreign / 2);
    if (!is_measured && !moves_with_finalizers(censuses))
        return false;
    evidence_add_finding(
        evidence, "pending-finalizers",
        fraction_of(foreign, metric_set_value(census, HEAP_RESIDENT)),
        g_strdup_printf(
            "Up to %s dead objects, such as ForeignPtrs, wait for a collection to run their "
            "finalizers, %s %s outside the Haskell heap. That memory brings no collection nearer.",
            spell_count(metric_set_value(census, HEAP_PENDING_FINALIZERS)).text,
            is_measured ? "and hold about" : "and with them come and go up to",
            spell_bytes(is_measured ? held : foreign).text),
        g_strdup("Free each when it is done with, by finalizeForeignPtr or bracket; or allocate "
                 "with mallocForeignPtrBytes, which the collector counts."));
    return true;
}

// The runtime keeps freed heap resident for a while, so its peak is what is taken away.
static Growth growth_outside_heap(const Evidence *evidence, uint64_t *resident) {
    g_autoptr(GArray) readings = readings_create();
    FOR_EACH_ELEMENT (const RuntimeFigures, figures, evidence->figures) {
        const uint64_t *values = figures->values;
        if (values[FIGURE_RESIDENT_BYTES] == 0 ||
            (values[FIGURE_PEAK_HEAP_BYTES] == 0 &&
             values[FIGURE_ALLOCATED_BYTES] > LEAST_BYTES / 4))
            continue;
        *resident = values[FIGURE_RESIDENT_BYTES];
        readings_add(readings, figures->time,
                     *resident - MIN(values[FIGURE_PEAK_HEAP_BYTES], *resident));
    }
    return growth_of(readings);
}

static bool count_grows(const Evidence *evidence, const char *row) {
    g_autoptr(GArray) readings = evidence_readings(evidence, HEAP_TOPIC, row);
    Growth growth = growth_of(readings);
    return growth.is_growing && growth_rise(growth) >= FEWEST_FINALIZERS;
}

// Such memory may have no owner, or one that is alive, or one that is dead and not yet finalized.
static char *advise_on_foreign_growth(const Evidence *evidence, const GArray *censuses) {
    g_autofree char *how =
        evidence_how_to_record(evidence, "heap,page-faults --heap-interval 300ms");
    if (censuses->len < TREND_READINGS ||
        !metric_set_find(&g_array_index(censuses, MetricSet, 0), HEAP_PENDING_FINALIZERS))
        return g_strdup_printf("It may never be freed, or belong to ForeignPtrs that are kept or "
                               "not yet collected. %s tells which, and who allocates it.",
                               how);
    if (count_grows(evidence, HEAP_LIVE_FINALIZERS))
        return g_strdup("Ever more objects with finalizers are kept alive, so let go of those. "
                        "'ghc-spy report -e heap --focus ForeignPtr' shows who holds them.");
    if (count_grows(evidence, HEAP_PENDING_FINALIZERS))
        return g_strdup(
            "Finalizers are piling up too, and no collection has run them. If the memory falls "
            "after a performMajorGC, it is theirs; if not, it is never freed.");
    Source faults;
    bool has_faults = source_find_event(evidence->source, EVENT_PAGE_FAULTS, &faults);
    return g_strdup_printf(
        "No finalizer waits to free it. Unless it is one buffer that is still being filled, look "
        "for a malloc with no free, or a ForeignPtr with no finalizer.%s%s%s",
        has_faults ? "" : " ", has_faults ? "" : how, has_faults ? "" : " shows who allocates it.");
}

static void find_foreign_growth(const Evidence *evidence, const GArray *censuses) {
    uint64_t resident = 0;
    Growth growth = growth_outside_heap(evidence, &resident);
    if (!growth.is_growing || growth_duration(growth) < LEAST_GROWTH_TIME ||
        growth_rise(growth) < MAX(LEAST_BYTES, resident / 4))
        return;
    g_autofree char *figures = describe_growth(growth, UNIT_BYTES);
    GString *problem = g_string_new(NULL);
    g_string_printf(problem,
                    "Memory outside the Haskell heap grows steadily, %s. It is C's memory or a "
                    "mapped file, which no heap profile shows.",
                    figures);
    double share;
    Text toucher = evidence_heaviest_function(evidence, EVENT_PAGE_FAULTS, &share);
    if (toucher)
        g_string_append_printf(
            problem, " Of the new pages that Haskell code or its calls touch, %.0f%% are under %s.",
            100 * share, toucher);
    evidence_add_finding(evidence, "foreign-memory", fraction_of(growth_rise(growth), resident),
                         g_string_free(problem, false),
                         advise_on_foreign_growth(evidence, censuses));
}

// It costs nothing, and only misleads whoever watches the resident size. So it comes last.
static void find_memory_given_back(const Evidence *evidence, const MetricSet *census) {
    uint64_t given_back = metric_set_value(census, HEAP_GIVEN_BACK);
    uint64_t resident = metric_set_value(census, HEAP_RESIDENT);
    if (evidence->has_exited || given_back < MAX(2 * LEAST_BYTES, resident / 2))
        return;
    g_autofree char *how = evidence_how_to_set(evidence, "--disable-delayed-os-memory-return");
    evidence_add_finding(
        evidence, "lazy-free", 0,
        g_strdup_printf("Of the %s that is resident, the runtime has given back %s with MADV_FREE. "
                        "That is no leak: the kernel takes those pages when it needs them.",
                        spell_bytes(resident).text, spell_bytes(given_back).text),
        g_strdup_printf("%s, and they leave the resident size at once.", how));
}

void find_memory_outside_heap(const Evidence *evidence) {
    g_autoptr(GArray) censuses = source_metrics(evidence->source, HEAP_TOPIC);
    // What a short census has not reached would pass for dead.
    for (guint i = censuses->len; i-- > 0;) {
        if (metric_set_value(&g_array_index(censuses, MetricSet, i), HEAP_MAY_BE_SHORT))
            g_array_remove_index(censuses, i);
    }
    if (!find_pending_finalizers(evidence, censuses))
        find_foreign_growth(evidence, censuses);
    if (censuses->len > 0)
        find_memory_given_back(evidence, &g_array_index(censuses, MetricSet, censuses->len - 1));
}
