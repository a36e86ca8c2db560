// Findings that need the censuses of -e heap.
#include "analysis/findings/evidence.h"

#include "analysis/heap/censuses.h"
#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"
#include "profile/object_names.h"

#define LEAST_GROWTH (4 * MIB)
#define LEAST_WASTE (16 * MIB)
#define LONG_GROWTH_TIME (30 * SECOND)
#define FASTEST_PROBED_GROWTH 200e3 // bytes a second
#define SECOND_LEAK_SHARE 10
#define FEWEST_LEAKED_THREADS 500
#define FEWEST_FINISHED_THREADS 10000

static uint64_t rise_of(Growth growth) {
    return growth.last - MIN(growth.first, growth.last);
}

static bool is_thunk(const BandTrend *band) {
    return g_str_has_prefix(band->name, OBJECT_THUNK " ") || g_str_has_prefix(band->name, "THUNK");
}

// The share of the heap's growth that is in its `count` fastest bands.
static double concentration(const HeapTrend *trend, guint count) {
    uint64_t rise = 0;
    for (guint i = 0; i < MIN(trend->bands->len, count); i++)
        rise += rise_of(g_array_index(trend->bands, BandTrend, i).bytes);
    return fraction_of(rise, rise_of(trend->live));
}

// A program at work on its input builds many kinds of data, and then ends. A leak piles up a few
// kinds, often unevaluated, or goes on for longer than any loading does.
static bool is_leak(const Evidence *evidence, const HeapTrend *trend) {
    if (rise_of(trend->live) < LEAST_GROWTH || trend->bands->len == 0)
        return false;
    // Nothing gets into a compact region by accident. Agda keeps the modules that it has checked
    // there.
    const BandTrend *fastest = &g_array_index(trend->bands, BandTrend, 0);
    if (evidence->has_exited &&
        strstr(fastest->holder ? fastest->holder : fastest->name, "COMPACT_NFDATA"))
        return false;
    return concentration(trend, 3) >= 0.85 ||
           (is_thunk(&g_array_index(trend->bands, BandTrend, 0)) &&
            concentration(trend, 1) >= 0.4) ||
           (!evidence->has_exited && trend->last_time - trend->first_time >= LONG_GROWTH_TIME);
}

static bool is_sliced(const HeapTrend *trend, const BandTrend *band) {
    return strcmp(band->name, "ARR_WORDS") == 0 &&
           rise_of(trend->sliced_buffers) > rise_of(band->bytes) / 2;
}

static const char *remedy_for(const HeapTrend *trend, const BandTrend *band) {
    if (is_sliced(trend, band))
        return "Small slices keep those buffers alive. Store a copy of each, made with "
               "Data.ByteString.copy or Data.Text.copy.";
    return is_thunk(band) ? "Those values are stored and never evaluated. Force each as it is "
                            "stored, with modifyIORef', Data.Map.Strict, a strict field or a bang "
                            "pattern."
                          : "If the program does not need all of it, have what holds it drop old "
                            "entries, or bound its size.";
}

// A second leak, of thunks that neither hold the fastest band nor are held by it; or NULL.
static const BandTrend *other_leak(const HeapTrend *trend) {
    const BandTrend *first = &g_array_index(trend->bands, BandTrend, 0);
    for (guint i = 1; first->holder && i < trend->bands->len; i++) {
        const BandTrend *band = &g_array_index(trend->bands, BandTrend, i);
        if (is_thunk(band) && band->holder &&
            rise_of(band->bytes) >= rise_of(trend->live) / SECOND_LEAK_SHARE &&
            !g_str_has_prefix(band->holder, first->holder) &&
            !g_str_has_prefix(first->holder, band->holder))
            return band;
    }
    return NULL;
}

static void append_band(GString *text, const HeapTrend *trend, const BandTrend *band) {
    g_string_append_printf(
        text, " %.0f%% of the growth is %s%s%s.",
        percent_of(rise_of(band->bytes), MAX(rise_of(band->bytes), rise_of(trend->live))),
        band->name, band->holder ? ", held by " : "", or_empty(band->holder));
}

// Quoted for a shell. A probe can keep up with a few thousand objects a second, and sampling finds
// what grows faster than that. The names of a program's own profile are not ours.
static char *event_for_makers(const Evidence *evidence, const BandTrend *band) {
    if (object_is_of_runtime(band->name) || g_str_has_prefix(band->name, "GHC.") ||
        *band->name == '[' || band->bytes.per_second > FASTEST_PROBED_GROWTH ||
        evidence->source->recording->has_own_censuses)
        return g_strdup(EVENT_LIVE);
    g_autofree char *event = g_strconcat(EVENT_LIVE ":", band->name, NULL);
    return event[strspn(event, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".:_")]
               ? g_shell_quote(event)
               : g_steal_pointer(&event);
}

static void report_growth(const Evidence *evidence, const HeapTrend *trend) {
    const BandTrend *band = &g_array_index(trend->bands, BandTrend, 0);
    const BandTrend *other = other_leak(trend);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Live data grows steadily, by %s a second: from %s to %s in %s.",
                    spell_bytes((uint64_t)trend->live.per_second).text,
                    spell_bytes(trend->live.first).text, spell_bytes(trend->live.last).text,
                    spell_time(trend->last_time - trend->first_time).text);
    append_band(text, trend, band);
    if (other)
        append_band(text, trend, other);
    g_autofree char *remedy =
        other && !is_thunk(band)
            ? g_strdup_printf("For %s: %s For the thunks: %s", band->name, remedy_for(trend, band),
                              remedy_for(trend, other))
            : g_strdup(remedy_for(trend, band));
    g_autofree char *event = event_for_makers(evidence, band);
    evidence_add_finding(
        evidence, "heap-growth", fraction_of(rise_of(trend->live), trend->live.last),
        g_string_free(text, false),
        g_strdup_printf("%s To see which calls make it: ghc-spy record -e %s -p %u", remedy, event,
                        trend->pid));
}

static void find_waste(const Evidence *evidence, const MetricSet *census) {
    uint64_t live = metric_set_value(census, HEAP_LIVE);
    uint64_t waste = metric_set_value(census, HEAP_PINNED_WASTE);
    uint64_t pinned = metric_set_value(census, HEAP_PINNED_LIVE);
    if (waste >= LEAST_WASTE && waste >= live / 2)
        evidence_add_finding(
            evidence, "pinned-memory", fraction_of(waste, waste + live),
            g_strdup_printf("%s of pinned data, such as small ByteStrings, keeps %s of memory from "
                            "being freed. Pinned data is "
                            "never moved, so one live object holds its whole block of 4 kB.",
                            spell_bytes(pinned).text, spell_bytes(pinned + waste).text),
            g_strdup("Keep small values that live long as ShortByteString or Text. 'ghc-spy report "
                     "-e heap --focus ARR_WORDS "
                     "--tree' shows who holds them."));
    uint64_t buffers = metric_set_value(census, HEAP_SLICED_BUFFERS);
    uint64_t unused = buffers - MIN(metric_set_value(census, HEAP_SLICED_USED), buffers);
    if (unused >= LEAST_WASTE && unused >= live / 2)
        evidence_add_finding(evidence, "sliced-buffers", fraction_of(unused, live),
                             g_strdup_printf("Slices that use %s keep %s of buffers alive. A part "
                                             "of a ByteString or Text holds all of the one "
                                             "that it was cut from.",
                                             spell_bytes(buffers - unused).text,
                                             spell_bytes(buffers).text),
                             g_strdup("Store a copy of each slice, made with Data.ByteString.copy "
                                      "or Data.Text.copy. 'ghc-spy report -e heap "
                                      "--focus ARR_WORDS --tree' shows who holds them."));
}

static bool find_leaked_threads(const Evidence *evidence, const HeapTrend *trend) {
    uint64_t finished = metric_set_value(&trend->latest_threads, HEAP_FINISHED_THREADS);
    if (!(trend->threads.is_growing && rise_of(trend->threads) >= FEWEST_LEAKED_THREADS) &&
        finished < FEWEST_FINISHED_THREADS)
        return false;
    evidence_add_thread_leak(evidence,
                             &(ThreadGrowth){trend->threads.first, trend->threads.last, finished,
                                             trend->last_time - trend->first_time});
    return true;
}

bool find_in_censuses(const Evidence *evidence, bool figures_grow) {
    g_autoptr(GPtrArray) trends = heap_trends_of(evidence->source);
    if (trends->len == 0)
        return false;
    const HeapTrend *trend = trends->pdata[0];
    find_waste(evidence, &trend->latest);
    // The stacks of leaked threads are the same ailment.
    bool is_stacks = find_leaked_threads(evidence, trend) && trend->bands->len > 0 &&
                     strcmp(g_array_index(trend->bands, BandTrend, 0).name, "STACK") == 0;
    bool are_enough = trend->censuses - trend->short_censuses >= FEWEST_TELLING_CENSUSES;
    bool leaks = (are_enough ? trend->live.is_growing : figures_grow) && is_leak(evidence, trend);
    if (leaks && !is_stacks)
        report_growth(evidence, trend);
    return are_enough || leaks;
}
