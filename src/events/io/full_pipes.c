#include "events/io/full_pipes.h"

#include "profile/io_frames.h"

void full_pipes_poll(TrackedProcess *tracked, const Emitter *emitter) {
    if (!pace_begin(&tracked->pipe_search))
        return;
    StuckChild stuck = stuck_child_of(tracked->process->pid);
    pace_end(&tracked->pipe_search, 500, FULL_PIPE_INTERVAL * 3 / 4, 5 * SECOND);
    bool has_stayed = stuck_child_has_stayed(&tracked->stuck_child, &stuck);
    tracked->stuck_child = stuck;
    if (!has_stayed) {
        tracked->stuck_since = clock_now();
        return;
    }
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_FULL_PIPE, &tracked->sampled, emitter_time(emitter, clock_now()));
    metric_set_add(&set, METRIC_CHILD, (uint64_t)stuck.pid, stuck.name);
    metric_set_add(&set, METRIC_STUCK_TIME, clock_now() - tracked->stuck_since, NULL);
    emitter_send_metrics(emitter, &set);
}
