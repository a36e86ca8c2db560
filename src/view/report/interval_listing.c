#include "view/report/interval_listing.h"

#include "analysis/query/intervals.h"
#include "base/clock.h"
#include "export/json.h"
#include "profile/amounts.h"
#include "profile/tally.h"
#include "view/report/sections.h"
#include "view/terminal.h"

#define DATE_WIDTH ((int)strlen("2000-01-01 00:00:00"))

static Amount spell_if_known(uint64_t bytes) {
    return bytes ? spell_bytes(bytes) : (Amount){"-"};
}

// Its start is given as --from takes it. The clock is too coarse for intervals under a second.
static void print_interval(const Source *source, const IntervalSummary *interval, bool by_clock) {
    Interval time = interval->time;
    int used = by_clock ? printf("%.*s", DATE_WIDTH,
                                 spell_date(source->recording->info.wall_start + time.start).text)
                        : printf("%*.1fs", DATE_WIDTH - 1, seconds_of(time.start));
    // Without a census, nothing is known of a snapshot event. With one, no part of it is the
    // collector's.
    bool is_snapshot = source_traits(source)->is_snapshot;
    g_autofree char *in_gc =
        is_snapshot ? g_strdup("-")
                    : g_strdup_printf("%.1f%%", percent_of(interval->gc_weight, interval->weight));
    used += printf(" %8s %9s %6s %9s %8s  ", spell_time(time.end - time.start).text,
                   is_snapshot && interval->weight == 0
                       ? "-"
                       : spell_weight(interval->weight, source_event(source)->unit).text,
                   in_gc, spell_if_known(interval->runtime.values[FIGURE_ALLOCATED_BYTES]).text,
                   spell_if_known(interval->runtime.values[FIGURE_LIVE_BYTES]).text);
    uint64_t weight;
    Text function = tally_heaviest(interval->functions, &weight);
    g_autofree char *share =
        g_strdup_printf("%.0f%%%s", percent_of(weight, interval->weight),
                        interval->may_be_short ? "; the census may be short" : "");
    print_name((size_t)used, function ? function : "-", function ? share : NULL);
}

void interval_listing_print(const Source *source, uint64_t limit) {
    g_autoptr(GArray) intervals = intervals_of(source, limit);
    bool by_clock = source->recording->info.wall_start &&
                    source_duration(source) / MAX(intervals->len, 1) >= SECOND * 2 / 3;
    print_heading("%*s %8s %9s %6s %9s %8s  %s", DATE_WIDTH, "from", "length",
                  unit_title(source_event(source)->unit), "in GC", "allocated", "live",
                  "top function");
    for (guint i = 0; i < intervals->len; i++)
        print_interval(source, &g_array_index(intervals, IntervalSummary, i), by_clock);
    print_line(STYLE_FAINT,
               "'live' is as of the latest major collection, and those are rare in a large heap.");
}

json_t *interval_listing_json(const Source *source, uint64_t limit) {
    g_autoptr(GArray) intervals = intervals_of(source, limit);
    json_t *list = json_array();
    FOR_EACH_ELEMENT (const IntervalSummary, interval, intervals)
        json_add(list, "{sb so so so so so so so}", "may_be_short", interval->may_be_short, "from",
                 json_count(interval->time.start), "to", json_count(interval->time.end), "total",
                 json_count(interval->weight), "gc", json_count(interval->gc_weight),
                 "allocated_bytes", json_count(interval->runtime.values[FIGURE_ALLOCATED_BYTES]),
                 "live_bytes", json_count(interval->runtime.values[FIGURE_LIVE_BYTES]),
                 "top_function", json_text(tally_heaviest(interval->functions, NULL)));
    return list;
}
