#include "view/heap/heap_figures_view.h"

#include "export/json.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"
#include "view/terminal.h"

#define NOTABLE_BYTES (1000 * UINT64_C(1000))
#define NOTABLE_SHARE 10
#define NOTABLE_THREADS 1000
#define DEEP_STACK_BYTES (64 * KIB) // for each thread: two of the runtime's chunks

static const char *text_of(const MetricSet *set, const char *name) {
    const Metric *metric = metric_set_find(set, name);
    return metric ? metric->text : NULL;
}

char *heap_figures_describe_pause(const MetricSet *figures) {
    GString *text = g_string_new(NULL);
    uint64_t stops = metric_set_value(figures, HEAP_STOPS);
    if (stops > 0)
        g_string_append_printf(text, "paused for %s",
                               spell_time(metric_set_value(figures, HEAP_PAUSE)).text);
    if (stops > 1)
        g_string_append_printf(text, " in %s stops", spell_count(stops).text);
    if (stops > 0 && metric_set_value(figures, HEAP_SHORT_PAUSE))
        g_string_append(text, " (short pause); ");
    else if (stops > 0)
        g_string_append_printf(text, " (full stop: %s); ",
                               or_empty(text_of(figures, HEAP_SHORT_PAUSE)));
    uint64_t unfollowed = metric_set_value(figures, HEAP_UNFOLLOWED);
    g_string_append_printf(text, "%s pointer%s not followed", spell_count(unfollowed).text,
                           plural(unfollowed));
    return g_string_free(text, false);
}

static bool is_notable(const MetricSet *figures, const char *name) {
    uint64_t bytes = metric_set_value(figures, name);
    return bytes >= NOTABLE_BYTES && bytes >= metric_set_value(figures, HEAP_LIVE) / NOTABLE_SHARE;
}

static Amount bytes_of(const MetricSet *figures, const char *name) {
    return spell_bytes(metric_set_value(figures, name));
}

void heap_figures_print_warnings(const MetricSet *figures, const MetricSet *threads) {
    if (metric_set_value(figures, HEAP_MAY_BE_SHORT))
        print_line(STYLE_HOT, "This census may be short: %s.",
                   or_empty(text_of(figures, HEAP_MAY_BE_SHORT)));
    if (is_notable(figures, HEAP_IN_REGISTERS))
        print_line(STYLE_HOT,
                   "Only the registers of running threads hold %s. A register can be stale, so "
                   "take another census to be sure of that much.",
                   bytes_of(figures, HEAP_IN_REGISTERS).text);
    if (is_notable(figures, HEAP_SLICED_BUFFERS))
        print_line(STYLE_HOT,
                   "Slices of %s keep %s of buffers alive; make a copy of a ByteString or Text "
                   "that you keep.",
                   bytes_of(figures, HEAP_SLICED_USED).text,
                   bytes_of(figures, HEAP_SLICED_BUFFERS).text);
    if (is_notable(figures, HEAP_CALL_STACKS))
        print_line(STYLE_HOT,
                   "Call stacks take %s, as when a function with HasCallStack calls itself.",
                   bytes_of(figures, HEAP_CALL_STACKS).text);
    if (is_notable(figures, HEAP_PENDING_FINALIZER_BYTES) &&
        !metric_set_value(figures, HEAP_MAY_BE_SHORT))
        print_line(STYLE_HOT,
                   "%s dead objects hold about %s outside the heap, until a collection runs their "
                   "finalizers.",
                   spell_count(metric_set_value(figures, HEAP_PENDING_FINALIZERS)).text,
                   bytes_of(figures, HEAP_PENDING_FINALIZER_BYTES).text);
    if (is_notable(figures, HEAP_GIVEN_BACK))
        print_line(STYLE_HOT,
                   "%s is resident but was given back with MADV_FREE, and the kernel takes it when "
                   "it needs to. "
                   "With +RTS --disable-delayed-os-memory-return it leaves at once.",
                   bytes_of(figures, HEAP_GIVEN_BACK).text);
    uint64_t pinned = metric_set_value(figures, HEAP_PINNED_LIVE);
    uint64_t waste = metric_set_value(figures, HEAP_PINNED_WASTE);
    if (is_notable(figures, HEAP_PINNED_WASTE) && waste > pinned)
        print_line(
            STYLE_HOT,
            "Pinned data of %s holds %s of blocks; keep small ByteStrings as ShortByteString.",
            spell_bytes(pinned).text, spell_bytes(pinned + waste).text);
    uint64_t deadlocked = metric_set_value(threads, HEAP_DEADLOCKED_THREADS);
    uint64_t finished = metric_set_value(threads, HEAP_FINISHED_THREADS);
    uint64_t unfinished = metric_set_sum(threads) - finished;
    if (deadlocked > 0)
        print_line(STYLE_HOT,
                   "%s deadlocked thread%s will keep %s until the next major collection.",
                   spell_count(deadlocked).text, plural(deadlocked),
                   bytes_of(figures, HEAP_DEADLOCKED).text);
    if (finished >= NOTABLE_THREADS)
        print_line(STYLE_HOT,
                   "%s finished threads are still held; a ThreadId keeps its thread's memory.",
                   spell_count(finished).text);
    if (unfinished >= NOTABLE_THREADS && is_notable(figures, HEAP_STACKS))
        print_line(STYLE_HOT,
                   "%s threads have %s of stacks; 'ghc-spy dump' shows what they wait for.",
                   spell_count(unfinished).text, bytes_of(figures, HEAP_STACKS).text);
    else if (is_notable(figures, HEAP_STACKS) &&
             metric_set_value(figures, HEAP_STACKS) / (unfinished + finished + 1) >=
                 DEEP_STACK_BYTES)
        print_line(STYLE_HOT,
                   "Stacks take %s, as in a deep recursion; 'ghc-spy dump' shows their frames.",
                   bytes_of(figures, HEAP_STACKS).text);
}

void heap_figures_print_memory(const MetricSet *figures, const MetricSet *threads) {
    static const char *const parts[][2] = {{HEAP_LIVE, "live"},
                                           {HEAP_GARBAGE, "garbage"},
                                           {HEAP_NURSERY, "nursery"},
                                           {HEAP_PINNED_WASTE, "unused in pinned blocks"},
                                           {HEAP_FREE, "free blocks"},
                                           {HEAP_GIVEN_BACK, "given back"},
                                           {HEAP_FOREIGN, "outside the Haskell heap"},
                                           {HEAP_FILES, "code and files"}};
    g_autoptr(GString) line = g_string_new("Memory: ");
    if (metric_set_find(figures, HEAP_RESIDENT))
        g_string_printf(line, "Resident %s: ", bytes_of(figures, HEAP_RESIDENT).text);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (metric_set_find(figures, parts[i][0]))
            g_string_append_printf(line, "%s%s %s", i ? ", " : "", parts[i][1],
                                   bytes_of(figures, parts[i][0]).text);
    }
    print_line(STYLE_PLAIN, "%s", line->str);
    g_string_printf(line, "Of what is live: pinned %s, stacks %s. Threads:",
                    bytes_of(figures, HEAP_PINNED_LIVE).text, bytes_of(figures, HEAP_STACKS).text);
    for (guint i = 0; i < threads->rows->len; i++) {
        const Metric *state = &g_array_index(threads->rows, Metric, i);
        g_string_append_printf(line, "%s %s %s", i ? "," : "", spell_count(state->value).text,
                               or_empty(state->name));
    }
    print_line(STYLE_PLAIN, "%s%s", line->str, metric_set_sum(threads) ? "" : " none");
}

json_t *heap_figures_json(const MetricSet *figures, const MetricSet *threads) {
    json_t *object = json_metrics(figures, false);
    json_object_set_new(object, HEAP_SHORT_PAUSE,
                        json_boolean(metric_set_value(figures, HEAP_SHORT_PAUSE)));
    json_object_set_new(object, "full_stop_reason", json_text(text_of(figures, HEAP_SHORT_PAUSE)));
    json_object_set_new(object, HEAP_MAY_BE_SHORT,
                        json_boolean(metric_set_value(figures, HEAP_MAY_BE_SHORT)));
    json_object_set_new(object, "may_be_short_reason",
                        json_text(text_of(figures, HEAP_MAY_BE_SHORT)));
    json_object_set_new(object, "threads", json_metrics(threads, false));
    return object;
}
