#include "view/top/top_screen.h"

#include "base/clock.h"
#include "profile/amounts.h"
#include "profile/runtime_totals.h"
#include "view/report/sections.h"

#include <ncurses.h>

#define HEADER_LINES 5
#define KEYS                                                                                       \
    "f/m/p/o/t view  s sort  / search  Enter callers  w window  Space pause  r reset  q quit"

static void G_GNUC_PRINTF(3, 4) put_line(int line, attr_t look, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    // A line as wide as the screen would wrap. Names were shortened in their middle by the caller,
    // so what is still too long is cut at the end.
    g_autofree char *shown = text_printable(text);
    while (text_columns(shown) >= (size_t)COLS && *shown)
        *g_utf8_prev_char(shown + strlen(shown)) = '\0';
    attr_set(look, 0, NULL);
    mvhline(line, 0, ' ' | look, COLS);
    mvaddstr(line, 0, shown);
    attrset(A_NORMAL);
}

static double seconds_spanned(const GArray *figures) {
    uint64_t first = g_array_index(figures, RuntimeFigures, 0).time;
    uint64_t last = first + MILLISECOND;
    for (guint i = 1; i < figures->len; i++)
        last = MAX(last, g_array_index(figures, RuntimeFigures, i).time);
    return seconds_of(last - first);
}

static void draw_runtime(const LiveWindow *window) {
    RuntimeTotals runtime = runtime_totals_sum(window->figures, NULL);
    if (!runtime.is_known)
        return;
    uint64_t collections = runtime_collection_count(&runtime);
    double seconds = seconds_spanned(window->figures);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(
        line, "allocating %s/s, %.0f collections/s",
        spell_bytes((uint64_t)((double)runtime.values[FIGURE_ALLOCATED_BYTES] / seconds)).text,
        (double)collections / seconds);
    // The runtime measures its heap when it collects, and live data only when it collects it all.
    const Figure sizes[] = {FIGURE_HEAP_BYTES, FIGURE_LIVE_BYTES, FIGURE_RESIDENT_BYTES};
    const char *const titles[] = {"heap", "live", "resident"};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        if (runtime.values[sizes[i]])
            g_string_append_printf(line, ", %s %s", titles[i],
                                   spell_bytes(runtime.values[sizes[i]]).text);
    }
    put_line(2, A_NORMAL, "%s", line->str);
}

static const EventInfo *event_of(const TopScreen *screen) {
    return &screen->info->events[screen->event];
}

static void draw_events(const TopScreen *screen) {
    g_autoptr(GString) line = g_string_new("e switches the event:");
    for (uint32_t i = 0; i < screen->info->event_count; i++)
        g_string_append_printf(line, i == screen->event ? " [%s]" : " %s",
                               or_empty(screen->info->events[i].name));
    if (screen->info->event_count > 1)
        put_line(3, A_NORMAL, "%s", line->str);
}

static void draw_split(const TopScreen *screen, const Summary *summary, uint64_t length) {
    const EventTraits *traits = event_traits(event_of(screen));
    g_autoptr(GString) split = g_string_new(NULL);
    if (traits->total == TOTAL_CPU)
        g_string_printf(split, "CPU %.0f%%: ", percent_of(summary->weight, length));
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        if (summary->by_activity[activity] || activity != ACTIVITY_WAITING)
            g_string_append_printf(split, "%s %.0f%%  ", activity_title(activity),
                                   percent_of(summary->by_activity[activity], summary->weight));
    }
    Amount total = spell_weight(summary->weight, event_of(screen)->unit);
    g_autofree char *noun = event_noun(event_of(screen), summary->weight);
    if (traits->is_snapshot && summary->counts.kept == 0)
        g_string_assign(split, "waiting for the first census");
    else if (traits->is_snapshot)
        g_string_printf(split, "%s %s in the latest census", total.text, noun);
    else if (traits->lacks_activities)
        g_string_printf(split, "%s: %s", event_of(screen)->name, total.text);
    put_line(1, A_NORMAL, "%s", split->str);
}

static void draw_header(const TopScreen *screen, const LiveWindow *window, uint64_t length) {
    const Summary *summary = window->summaries[screen->event];
    g_autofree char *target = text_fitted(screen->info->target, (size_t)MAX(COLS - 52, 12));
    put_line(0, A_BOLD, "%s%s%s: %s samples %s %s, %s lost", or_empty(screen->state),
             screen->state ? ": " : "", target, spell_count(summary->counts.kept).text,
             screen->since_start ? "in all" : "in the last", spell_time(length).text,
             spell_count(screen->lost).text);
    draw_split(screen, summary, length);
    draw_runtime(window);
    draw_events(screen);
}

// A thread's row has its time in the collector in place of a total.
static GArray *thread_rows(const Summary *summary) {
    GArray *rows = g_array_new(false, false, sizeof(TotalsRow));
    g_autoptr(GPtrArray) threads = summary_threads(summary);
    FOR_EACH (const Owner *, thread, threads)
        g_array_append_vals(
            rows, (&(TotalsRow){thread->name, NULL, thread->weight, thread->gc_weight}), 1);
    return rows;
}

static Text callee_of(const TopScreen *screen) {
    return screen->trail->len > 0 ? screen->trail->pdata[screen->trail->len - 1] : NULL;
}

static GArray *choose_rows(const TopScreen *screen, const Summary *summary) {
    GArray *rows = screen->shows_threads ? thread_rows(summary)
                   : callee_of(screen)
                       ? totals_callers(summary->tree, screen->key, callee_of(screen))
                       : totals_by(summary->tree, screen->key);
    if (screen->sorts_by_total)
        totals_sort_by_total(rows);
    g_autofree char *wanted = g_ascii_strdown(screen->search->str, -1);
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *name = g_ascii_strdown(g_array_index(rows, TotalsRow, i).name, -1);
        if (strstr(name, wanted))
            g_array_index(rows, TotalsRow, kept++) = g_array_index(rows, TotalsRow, i);
    }
    return g_array_set_size(rows, kept);
}

static void draw_titles(const TopScreen *screen) {
    g_autofree char *amount = g_strconcat("self ", unit_title(event_of(screen)->unit), NULL);
    bool by_total = screen->sorts_by_total || callee_of(screen);
    put_line(HEADER_LINES - 1, A_REVERSE, "%6s%c%6s%c%10s  %s%s", "self", by_total ? ' ' : '*',
             screen->shows_threads ? "GC" : "total", by_total ? '*' : ' ', amount,
             screen->shows_threads ? "thread"
             : callee_of(screen)   ? "callers of "
                                   : totals_key_name(screen->key),
             or_empty(callee_of(screen)));
}

static void draw_rows(TopScreen *screen, const Summary *summary) {
    g_autoptr(GArray) rows = choose_rows(screen, summary);
    long room = MAX(LINES - HEADER_LINES - 1, 1);
    screen->cursor = CLAMP(screen->cursor, 0, MAX((long)rows->len - 1, 0));
    text_replace(&screen->selected,
                 rows->len ? text_new(g_array_index(rows, TotalsRow, screen->cursor).name) : NULL);
    long first = screen->cursor - screen->cursor % room;
    for (long i = first; i < MIN(first + room, (long)rows->len); i++) {
        const TotalsRow *row = &g_array_index(rows, TotalsRow, i);
        g_autofree char *name = text_fitted(row->name, (size_t)MAX(COLS - 27, 4));
        g_autofree char *position = row->frame ? frame_source_position(row->frame) : NULL;
        bool fits = position && text_columns(name) + strlen(position) + 29 < (size_t)COLS;
        put_line((int)(HEADER_LINES + i - first),
                 i == screen->cursor ? A_BOLD | A_UNDERLINE : A_NORMAL, "%5.1f%%%s  %9s  %s  %s",
                 percent_of(row->self, summary->weight),
                 spell_share(percent_of(row->total, summary->weight), totals_is_lower_bound(row), 7)
                     .text,
                 spell_weight(row->self, event_of(screen)->unit).text, name, fits ? position : "");
    }
}

void top_screen_draw(TopScreen *screen, LiveProfile *profile) {
    const LiveWindow *window = live_profile_window(profile, screen->event, screen->since_start);
    erase();
    draw_header(screen, window, live_profile_length(profile, window));
    draw_titles(screen);
    draw_rows(screen, window->summaries[screen->event]);
    if (screen->is_typing || screen->search->len > 0)
        put_line(LINES - 1, A_BOLD, "/%s%s", screen->search->str,
                 screen->is_typing ? "_" : "   (Esc clears)");
    else
        put_line(LINES - 1, A_DIM, callee_of(screen) ? "Esc back  " KEYS : KEYS);
    refresh();
}
