// Findings that need the censuses of -e heap.
#include "analysis/findings/evidence.h"

#include "analysis/findings/leak_remedy.h"
#include "analysis/heap/censuses.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"
#include "profile/object_names.h"

#define LEAST_GROWTH (4 * MIB)
#define LEAST_WASTE (16 * MIB)
#define LONG_GROWTH_TIME (30 * SECOND)
#define FASTEST_PROBED_GROWTH 200e3 // bytes a second
#define STEPS_AT_EACH_END 6
#define SECOND_LEAK_SHARE 10
#define FEWEST_LEAKED_THREADS 500
#define FEWEST_FINISHED_THREADS 10000

// The share of all that rose which is in the `count` fastest bands. A leak's bands grow all along,
// while those of a program that goes through phases take each other's place, and do not count.
static double concentration(const HeapTrend *trend, guint count) {
    bool can_tell = heap_trend_can_tell(trend);
    uint64_t fastest = 0;
    uint64_t all = 0;
    for (guint i = 0; i < trend->bands->len; i++) {
        Growth bytes = g_array_index(trend->bands, BandTrend, i).bytes;
        all += growth_rise(bytes);
        fastest += i < count && (bytes.is_growing || !can_tell) ? growth_rise(bytes) : 0;
    }
    return fraction_of(fastest, MAX(all, growth_rise(trend->rise)));
}

// A program at work on its input builds many kinds of data, and then ends. A leak piles up a few
// kinds, often unevaluated, or goes on for longer than any loading does.
static bool is_leak(const Evidence *evidence, const HeapTrend *trend) {
    if (growth_rise(trend->rise) < LEAST_GROWTH || trend->bands->len == 0)
        return false;
    // Nothing gets into a compact region by accident. Agda keeps the modules that it has checked
    // there.
    const BandTrend *fastest = &g_array_index(trend->bands, BandTrend, 0);
    if (evidence->has_finished &&
        strstr(fastest->holder ? fastest->holder : fastest->name, "COMPACT_NFDATA"))
        return false;
    // The stacks of threads whose number has levelled off are no leak, and those of leaked threads
    // have a finding of their own.
    if (strcmp(fastest->name, "STACK") == 0 && leak_has_more_threads(trend))
        return false;
    bool is_lazy = band_is_thunk(fastest) && concentration(trend, 1) >= 0.4;
    if (trend->has_shrunk) // so the program has used its data, and may have needed it
        return is_lazy && evidence->has_exited;
    return concentration(trend, 3) >= 0.85 || is_lazy ||
           (!evidence->has_finished && growth_duration(trend->rise) >= LONG_GROWTH_TIME);
}

// A second leak, of thunks that neither hold the fastest band nor are held by it; or NULL.
static const BandTrend *other_leak(const HeapTrend *trend) {
    const BandTrend *first = leak_band(trend);
    for (guint i = 0; first->holder && i < trend->bands->len; i++) {
        const BandTrend *band = &g_array_index(trend->bands, BandTrend, i);
        if (band_is_thunk(band) && band->holder &&
            growth_rise(band->bytes) >= growth_rise(trend->rise) / SECOND_LEAK_SHARE &&
            !g_str_has_prefix(band->holder, first->holder) &&
            !g_str_has_prefix(first->holder, band->holder))
            return band;
    }
    return NULL;
}

// A path may have sixty steps, and its two ends say most.
static char *shortened(const char *path) {
    g_auto(GStrv) steps = g_strsplit(or_empty(path), " > ", -1);
    guint count = g_strv_length(steps);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        if (i < STEPS_AT_EACH_END || i + STEPS_AT_EACH_END >= count)
            g_string_append_printf(text, "%s%s", i ? " > " : "", steps[i]);
        else if (i == STEPS_AT_EACH_END)
            g_string_append(text, " > ...");
    }
    return g_string_free(text, false);
}

static void append_band(GString *text, const HeapTrend *trend, const BandTrend *band) {
    g_autofree char *holder = shortened(band->holder);
    g_string_append_printf(text, " %.0f%% of the growth is %s%s%s.",
                           percent_of(growth_rise(band->bytes),
                                      MAX(growth_rise(band->bytes), growth_rise(trend->rise))),
                           band->name, band->holder ? ", held by " : "", holder);
}

// Quoted for a shell. A probe can keep up with a few thousand objects a second, and sampling finds
// what grows faster than that. The names of a program's own profile are not ours.
// Objects can be followed only by the copying collector; with another, all allocation must do.
static char *event_for_makers(const Evidence *evidence, const BandTrend *band) {
    if (!evidence_has_collector(evidence, "copying") && evidence->settings)
        return g_strdup("alloc");
    if (object_is_of_runtime(band->name) || g_str_has_prefix(band->name, "GHC.") ||
        *band->name == '[' || band->bytes.per_second > FASTEST_PROBED_GROWTH ||
        evidence->source->recording->has_own_censuses)
        return g_strdup(EVENT_LIVE);
    g_autofree char *event = g_strconcat(EVENT_LIVE ":", band->name, NULL);
    return event[strspn(event, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".:_")]
               ? g_shell_quote(event)
               : g_steal_pointer(&event);
}

static char *advise(const Evidence *evidence, const HeapTrend *trend, const BandTrend *other) {
    const BandTrend *band = leak_band(trend);
    const char *remedy = leak_remedy(trend, band);
    if (!remedy) {
        g_autofree char *how = evidence_how_to_record(evidence, HEAP_EVENT);
        return g_strdup_printf("%s shows who holds it.", how);
    }
    GString *text = g_string_new(remedy);
    if (other && leak_remedy(trend, other) != remedy)
        g_string_printf(text, "For %s: %s For the thunks: %s", band->name, remedy,
                        leak_remedy(trend, other));
    g_autofree char *event = event_for_makers(evidence, band);
    g_autofree char *command = evidence_command_to_record(evidence, event);
    if (strcmp(band->name, "STACK") != 0)
        g_string_append_printf(text, " To see which calls make it: %s", command);
    return g_string_free(text, false);
}

static void report_growth(const Evidence *evidence, const HeapTrend *trend) {
    const BandTrend *other = other_leak(trend);
    g_autofree char *growth = describe_growth(trend->rise, UNIT_BYTES);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Live data %s steadily, %s%s.", trend->has_shrunk ? "grew" : "grows",
                    growth, trend->has_shrunk ? ", before it was used up" : "");
    append_band(text, trend, leak_band(trend));
    if (other)
        append_band(text, trend, other);
    evidence_add_finding(evidence, "heap-growth",
                         fraction_of(growth_rise(trend->rise), trend->rise.end.value),
                         g_string_free(text, false), advise(evidence, trend, other));
}

static void find_waste(const Evidence *evidence, const MetricSet *census) {
    uint64_t live = metric_set_value(census, HEAP_LIVE);
    uint64_t waste = metric_set_value(census, HEAP_PINNED_WASTE);
    uint64_t pinned = metric_set_value(census, HEAP_PINNED_LIVE);
    if (waste >= LEAST_WASTE && waste >= live / 2)
        evidence_add_finding(
            evidence, "pinned-memory", fraction_of(waste, waste + live),
            g_strdup_printf("%s of pinned data, such as small ByteStrings, keeps %s of memory from "
                            "being freed. Pinned data is never moved, so one live object holds its "
                            "whole block of 4 kB.",
                            spell_bytes(pinned).text, spell_bytes(pinned + waste).text),
            g_strdup("Keep small values that live long as ShortByteString or Text. 'ghc-spy report "
                     "-e heap --focus ARR_WORDS --tree' shows who holds them."));
    uint64_t buffers = metric_set_value(census, HEAP_SLICED_BUFFERS);
    uint64_t unused = buffers - MIN(metric_set_value(census, HEAP_SLICED_USED), buffers);
    if (unused >= LEAST_WASTE && unused >= live / 2)
        evidence_add_finding(
            evidence, "sliced-buffers", fraction_of(unused, live),
            g_strdup_printf("Slices that use %s keep %s of buffers alive. A part of a ByteString "
                            "or Text holds all of the one that it was cut from.",
                            spell_bytes(buffers - unused).text, spell_bytes(buffers).text),
            g_strdup(
                "Store a copy of each slice, made with Data.ByteString.copy or Data.Text.copy. "
                "'ghc-spy report -e heap --focus ARR_WORDS --tree' shows who holds them."));
}

// The threads that hold the fastest band, such as "thread in Main.ping"; or NULL.
static char *holding_threads(const HeapTrend *trend) {
    const BandTrend *band = trend->bands->len ? &g_array_index(trend->bands, BandTrend, 0) : NULL;
    const char *end = band && band->holder ? strstr(band->holder, " > ") : NULL;
    if (!end || !g_str_has_prefix(band->holder, "thread"))
        return NULL;
    g_autofree char *root = g_strndup(band->holder, (size_t)(end - band->holder));
    // Their stacks must pile up under the same root, or it is one thread that holds a leak as well.
    FOR_EACH_ELEMENT (const BandTrend, other, trend->bands) {
        if (strcmp(other->name, "STACK") == 0 && g_str_has_prefix(or_empty(other->holder), root) &&
            g_str_has_prefix(other->holder + strlen(root), " > STACK"))
            return g_steal_pointer(&root);
    }
    return NULL;
}

// Returns whether they hold the heap's growth too.
static bool find_leaked_threads(const Evidence *evidence, const HeapTrend *trend) {
    uint64_t finished = metric_set_value(&trend->latest_threads, HEAP_FINISHED_THREADS);
    if (!(trend->threads.is_growing && growth_rise(trend->threads) >= FEWEST_LEAKED_THREADS) &&
        finished < FEWEST_FINISHED_THREADS)
        return false;
    g_autofree char *root = holding_threads(trend);
    const char *place = root ? strstr(root, " in ") : NULL;
    g_auto(Text) function = place ? text_new(place + strlen(" in ")) : NULL;
    evidence_add_thread_leak(evidence,
                             &(ThreadGrowth){trend->threads.start.value, trend->threads.end.value,
                                             finished, growth_duration(trend->threads),
                                             .function = function},
                             root ? growth_rise(trend->rise) : 0);
    return root;
}

bool find_in_censuses(const Evidence *evidence, bool figures_grow) {
    g_autoptr(GPtrArray) trends = heap_trends_of(evidence->source);
    if (trends->len == 0)
        return false;
    const HeapTrend *trend = trends->pdata[0];
    find_waste(evidence, &trend->latest);
    bool is_of_threads = find_leaked_threads(evidence, trend);
    bool are_enough = heap_trend_can_tell(trend);
    bool leaks = (are_enough ? trend->rise.is_growing : figures_grow) && is_leak(evidence, trend);
    if (leaks && !is_of_threads)
        report_growth(evidence, trend);
    return are_enough || leaks;
}
