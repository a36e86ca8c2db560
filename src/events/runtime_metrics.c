#include "events/runtime_metrics.h"

#include "base/clock.h"

#include <sched.h>

#define SETTINGS_INTERVAL (5 * SECOND)

static void send_settings(const TrackedProcess *tracked, const Emitter *emitter) {
    const RuntimeSettings *settings = &tracked->settings;
    g_auto(MetricSet) set =
        metric_set_make("settings", &tracked->sampled, emitter_time(emitter, clock_now()));
    cpu_set_t cpus;
    metric_set_add(&set, "capabilities", settings->capabilities, NULL);
    if (sched_getaffinity(tracked->process->pid, sizeof cpus, &cpus) == 0)
        metric_set_add(&set, "cpus", (uint64_t)CPU_COUNT(&cpus), NULL);
    metric_set_add(&set, "nursery_bytes", settings->nursery_bytes, NULL);
    metric_set_add(&set, "generations", settings->generations, NULL);
    metric_set_add(&set, "idle_gc_nanoseconds", settings->idle_gc_delay, NULL);
    metric_set_add(&set, "parallel_gc", settings->collects_in_parallel, NULL);
    metric_set_add(&set, "threaded", settings->is_threaded, NULL);
    metric_set_add(&set, "collector", 0, collector_kind_name(settings->collector));
    if (settings->rts_options)
        metric_set_add(&set, "rts_options", 0, rts_options_policy_name(settings->rts_options));
    emitter_send_metrics(emitter, &set);
}

static void send_sparks(TrackedProcess *tracked, const Emitter *emitter) {
    if (!tracked->has_unsent_sparks)
        return;
    tracked->has_unsent_sparks = false;
    g_auto(MetricSet) set =
        metric_set_make("sparks", &tracked->sampled, emitter_time(emitter, clock_now()));
    for (size_t kind = 0; kind < SPARK_COUNT_KINDS; kind++)
        metric_set_add(&set, spark_count_names[kind], tracked->sparks.counts[kind], NULL);
    emitter_send_metrics(emitter, &set);
}

void runtime_metrics_flush(TrackedProcess *tracked, const Emitter *emitter) {
    send_sparks(tracked, emitter);
    if (!tracked->has_ended || !tracked->sampled.runtime)
        return;
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_EXIT, &tracked->sampled, emitter_time(emitter, tracked->last_seen));
    emitter_send_metrics(emitter, &set);
}

void runtime_metrics_poll(TrackedProcess *tracked, const Emitter *emitter) {
    const Runtime *runtime = emitter->sink.metrics ? tracked_runtime(tracked) : NULL;
    if (!runtime)
        return;
    Memory memory = tracked_memory(tracked);
    // The flags are fixed at the start, but a program may add capabilities later.
    bool is_outdated = tracked->settings.capabilities != runtime->capability_count;
    bool is_due = is_outdated || clock_until(tracked->next_settings) == 0;
    SparkCounts sparks;
    if (runtime_sparks_read(runtime, &memory, &sparks)) {
        tracked->has_unsent_sparks |=
            is_due || memcmp(&sparks, &tracked->sparks, sizeof sparks) != 0;
        tracked->sparks = sparks;
    }
    if (!is_due)
        return;
    if (is_outdated && !runtime_settings_read(runtime, &memory, &tracked->settings))
        tracked->settings = (RuntimeSettings){runtime->capability_count};
    if (tracked->settings.generations > 0)
        send_settings(tracked, emitter);
    send_sparks(tracked, emitter);
    tracked->next_settings = clock_now() + SETTINGS_INTERVAL;
}
