#include "profile/event_traits.h"

static const EventTraits rows[] = {
    {EVENT_CPU, .noun = "of CPU time", .beside = "alloc", .total = TOTAL_CPU, .needs_running = true,
     .has_equal_weights = true},
    {EVENT_WALL, .noun = "of wall-clock time in all threads", .beside = "alloc",
     .total = TOTAL_THREADS, .ends_in_reasons = true},
    {"alloc", .noun = "allocated", .beside = EVENT_CPU, .total = TOTAL_BYTES, .needs_running = true,
     .weight_type = "alloc_space", .period_type = "space"},
    {HEAP_EVENT, .is_snapshot = true, .subject = "the heap", .noun = "live",
     .lacks_activities = true, .has_retainers = true, .weight_type = "inuse_space",
     .period_type = "space", .count_type = "inuse_objects"},
    {EVENT_LIVE, .is_snapshot = true, .subject = "what was allocated", .noun = "still alive",
     .before_argument = " of ", .lacks_activities = true, .follows_objects = true,
     .weight_type = "inuse_space", .period_type = "space"},
    {EVENT_GC, .noun = "of pauses", .total = TOTAL_COLLECTIONS, .lacks_activities = true,
     .ends_in_reasons = true, .weight_type = "gc_pause"},
    {EVENT_EXCEPTIONS, .noun = "exceptions thrown", .noun_after_one = "exception thrown",
     .total = TOTAL_HITS, .lacks_activities = true, .ends_in_reasons = true},
    {"calls", .before_argument = " of ", .noun = "calls", .total = TOTAL_HITS,
     .lacks_activities = true, .counts_every_hit = true},
    {EVENT_REQUESTS, .noun = "of requests", .lacks_activities = true, .ends_in_reasons = true,
     .is_of_spans = true, .weight_type = "request_time", .count_type = "requests"},
    {EVENT_IO, .noun = "of waiting for I/O", .lacks_activities = true, .ends_in_reasons = true,
     .weight_type = "io_wait", .count_type = "waits"},
    {EVENT_DESCRIPTORS, .is_snapshot = true, .subject = "the open descriptors",
     .noun = "open descriptors", .noun_after_one = "open descriptor", .lacks_activities = true},
    // That of ghc-stack-profiler's logs. In pprof, the other column is called samples.
    {"samples", .weight_type = "events"},
};

const EventTraits *event_traits(const EventInfo *event) {
    static const EventTraits usual;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (event_is(event, rows[i].name))
            return &rows[i];
    }
    return &usual;
}

bool event_is(const EventInfo *event, const char *name) {
    size_t length = strcspn(or_empty(event->name), ":");
    return strncmp(or_empty(event->name), name, length) == 0 && !name[length];
}

const char *event_argument(const EventInfo *event) {
    const char *colon = strchr(or_empty(event->name), ':');
    return colon ? colon + 1 : NULL;
}

char *event_noun(const EventInfo *event, uint64_t amount) {
    const EventTraits *traits = event_traits(event);
    const char *noun =
        amount == 1 && traits->noun_after_one ? traits->noun_after_one : traits->noun;
    const char *argument = event_argument(event);
    return g_strconcat(noun ? noun : or_empty(event->name),
                       argument ? traits->before_argument : NULL, argument, NULL);
}

uint32_t profile_info_timeline_event(const ProfileInfo *info) {
    uint32_t cpu = profile_info_find(info, EVENT_CPU);
    return cpu < info->event_count ? cpu : profile_info_find(info, EVENT_WALL);
}
