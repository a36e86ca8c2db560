#include "cli/progress.h"

#include "analysis/heap/heap_history.h"
#include "base/clock.h"
#include "base/log.h"
#include "profile/amounts.h"
#include "profile/event_traits.h"

char *progress_describe(const Collector *collector) {
    const ProfileInfo *info = collector_info(collector);
    GString *line = g_string_new(spell_time(collector_time(collector)).text);
    for (uint32_t event = 0; event < info->event_count; event++) {
        SampleCounts counts = collector_counts(collector, event);
        if (info->event_count == 1)
            g_string_append_printf(line, ", %s samples, %s lost", spell_count(counts.kept).text,
                                   spell_count(counts.lost).text);
        else
            g_string_append_printf(line, "%s %s %s",
                                   event ? "," : ", samples:", spell_count(counts.kept).text,
                                   info->events[event].name);
        if (info->event_count > 1 && counts.lost > 0)
            g_string_append_printf(line, " (%s lost)", spell_count(counts.lost).text);
    }
    return g_string_free(line, false);
}

static void append_rate(GString *line, const EventInfo *event) {
    if (event->interval > SECOND)
        g_string_append_printf(line, ", every %s", spell_time(event->interval).text);
    else if (event->interval > 0)
        g_string_append_printf(line, " at %.0f Hz", 1 / seconds_of(event->interval));
    else if (event->period > 1)
        g_string_append_printf(line, ", one for every %s",
                               spell_weight(event->period, event->unit).text);
}

static void summarise_censuses(const EventInfo *event, const SampleCounts *counts, uint64_t time) {
    const EventTraits *traits = event_traits(event);
    bool are_few = event_is(event, HEAP_EVENT) && counts->censuses < FEWEST_TELLING_CENSUSES;
    bool may_be_short = traits->has_retainers && counts->by_status[STACK_TRUNCATED] > 0;
    log_notice("%s census%s of %s taken in %s%s%s", spell_count(counts->censuses).text,
               counts->censuses == 1 ? "" : "es",
               event_argument(event) ? event_argument(event) : traits->subject,
               spell_time(time).text,
               are_few ? ", too few to tell what grows"
               : traits->follows_objects && counts->censuses == 0
                   ? ", since no major collection was followed"
                   : "",
               may_be_short ? "; some may be short" : "");
}

void progress_summarise(const Collector *collector) {
    const ProfileInfo *info = collector_info(collector);
    for (uint32_t index = 0; index < info->event_count; index++) {
        const EventInfo *event = &info->events[index];
        SampleCounts counts = collector_counts(collector, index);
        if (event_traits(event)->is_snapshot) {
            summarise_censuses(event, &counts, collector_time(collector));
            continue;
        }
        uint64_t taken = counts.kept + counts.lost;
        g_autoptr(GString) line = g_string_new(NULL);
        if (info->event_count > 1)
            g_string_printf(line, "%s: ", event->name);
        g_string_append_printf(line, "%s sample%s taken in %s", spell_count(taken).text,
                               plural(taken), spell_time(collector_time(collector)).text);
        append_rate(line, event);
        g_string_append_printf(line, ": %s kept, %s lost; %s truncated, %s broken",
                               spell_count(counts.kept).text, spell_count(counts.lost).text,
                               spell_count(counts.by_status[STACK_TRUNCATED]).text,
                               spell_count(counts.by_status[STACK_BROKEN]).text);
        append_broken_reasons(line, &counts);

        g_string_append_printf(line, "; %s in all", spell_weight(counts.weight, event->unit).text);
        log_notice("%s", line->str);
    }
}
