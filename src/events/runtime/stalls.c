#include "events/runtime/stalls.h"

#include "base/clock.h"
#include "profile/probe_frames.h"

// Searches take about one part in this many of a core, but a wait must not go unseen for long.
#define SEARCH_REST_RATIO 100
#define LONGEST_REST (100 * MILLISECOND)
// A look that comes later than this follows a pause in the recording, and stands for no more.
#define LONGEST_INTERVAL SECOND

PendingCollection stalls_look(TrackedProcess *tracked) {
    StallWatch *watch = &tracked->stalls;
    const Runtime *runtime = tracked->has_ended ? NULL : tracked->runtime;
    if (!runtime || (!watch->variable && !pace_begin(&watch->search)))
        return (PendingCollection){0};
    Memory memory = tracked_memory(tracked);
    PendingCollection pending = pending_collection_read(runtime, &memory, &watch->variable);
    if (!watch->variable)
        pace_end(&watch->search, SEARCH_REST_RATIO, 0, LONGEST_REST);
    return pending;
}

void stalls_poll(TrackedProcess *tracked, const Emitter *emitter) {
    uint64_t now = clock_now();
    uint64_t last_poll = tracked->stalls.last_poll;
    tracked->stalls.last_poll = now;
    PendingCollection pending = stalls_look(tracked);
    if (!pending.is_waiting || !last_poll)
        return;
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_STALLS, &tracked->sampled, emitter_time(emitter, now));
    metric_set_add(&set, METRIC_WAITING, MIN(now - last_poll, LONGEST_INTERVAL), NULL);
    metric_set_add(&set, METRIC_THREAD, pending.thread, NULL);
    emitter_send_metrics(emitter, &set);
}
