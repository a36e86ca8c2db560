#include "view/heap/heap_figures_view.h"

#include "analysis/heap/census_warnings.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "profile/heap_topics.h"
#include "view/terminal.h"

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
                               or_empty(metric_set_text(figures, HEAP_SHORT_PAUSE)));
    uint64_t unfollowed = metric_set_value(figures, HEAP_UNFOLLOWED);
    g_string_append_printf(text, "%s pointer%s not followed", spell_count(unfollowed).text,
                           plural(unfollowed));
    return g_string_free(text, false);
}

void heap_figures_print_warnings(const MetricSet *figures, const MetricSet *threads) {
    g_autoptr(GPtrArray) warnings = census_warnings(figures, threads);
    FOR_EACH (const char *, warning, warnings)
        print_line(STYLE_HOT, "%s", warning);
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
        g_string_printf(
            line, "Resident %s: ", spell_bytes(metric_set_value(figures, HEAP_RESIDENT)).text);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (metric_set_find(figures, parts[i][0]))
            g_string_append_printf(line, "%s%s %s", i ? ", " : "", parts[i][1],
                                   spell_bytes(metric_set_value(figures, parts[i][0])).text);
    }
    print_line(STYLE_PLAIN, "%s", line->str);
    g_string_printf(line, "Of what is live: pinned %s, stacks %s. Threads:",
                    spell_bytes(metric_set_value(figures, HEAP_PINNED_LIVE)).text,
                    spell_bytes(metric_set_value(figures, HEAP_STACKS)).text);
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
    json_object_set_new(object, "full_stop_reason",
                        json_text(metric_set_text(figures, HEAP_SHORT_PAUSE)));
    json_object_set_new(object, HEAP_MAY_BE_SHORT,
                        json_boolean(metric_set_value(figures, HEAP_MAY_BE_SHORT)));
    json_object_set_new(object, "may_be_short_reason",
                        json_text(metric_set_text(figures, HEAP_MAY_BE_SHORT)));
    json_object_set_new(object, "threads", json_metrics(threads, false));
    return object;
}
