#include "events/runtime/settings.h"

#include "base/clock.h"
#include "process/cgroup.h"

#include <sched.h>
#include <sys/wait.h>

#define SETTINGS_INTERVAL (5 * SECOND)
#define THROTTLING_INTERVAL (250 * MILLISECOND)

static void add_limits(MetricSet *set, const TrackedProcess *tracked) {
    CpuQuota cpu = cgroup_cpu_quota(tracked->quota_levels);
    if (cpu.quota)
        metric_set_add(set, "cpu_quota_percent", MAX(100 * cpu.quota / cpu.period, 1), NULL);
    uint64_t memory = UINT64_MAX;
    FOR_EACH_ELEMENT (const CgroupLevel, level, tracked->memory_levels) {
        uint64_t own = cgroup_memory_limit(level);
        memory = MIN(memory, own);
    }
    if (memory != UINT64_MAX)
        metric_set_add(set, METRIC_MEMORY_LIMIT, memory, NULL);
}

static void send_throttling(TrackedProcess *tracked, const Emitter *emitter) {
    CpuQuota cpu = tracked->quota_levels ? cgroup_cpu_quota(tracked->quota_levels) : (CpuQuota){0};
    tracked->next_throttling = clock_now() + THROTTLING_INTERVAL;
    if (!cpu.quota)
        return;
    uint64_t time = emitter->stop_time ? emitter->stop_time : clock_now();
    g_auto(MetricSet) set =
        metric_set_make(TOPIC_THROTTLING, &tracked->sampled, emitter_time(emitter, time));
    metric_set_add(&set, METRIC_QUOTA, cpu.quota, NULL);
    metric_set_add(&set, METRIC_QUOTA_PERIOD, cpu.period, NULL);
    metric_set_add(&set, METRIC_THROTTLED_PERIODS, cpu.throttled_periods, NULL);
    metric_set_add(&set, METRIC_THROTTLED_TIME, cpu.throttled_time, NULL);
    emitter_send_metrics(emitter, &set);
}

static void send_settings(const TrackedProcess *tracked, const Emitter *emitter) {
    const RuntimeSettings *settings = &tracked->settings;
    g_auto(MetricSet) set =
        metric_set_make("settings", &tracked->sampled, emitter_time(emitter, clock_now()));
    cpu_set_t cpus;
    metric_set_add(&set, "capabilities", settings->capabilities, NULL);
    if (sched_getaffinity(tracked->process->pid, sizeof cpus, &cpus) == 0)
        metric_set_add(&set, "cpus", (uint64_t)CPU_COUNT(&cpus), NULL);
    add_limits(&set, tracked);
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
    if (!tracked->has_ended)
        send_throttling(tracked, emitter);
    if (!tracked->has_ended || !tracked->sampled.runtime)
        return;
    // Where the exit itself is not seen, a process that slept was last seen by its figures.
    uint64_t time = MAX(emitter_time(emitter, tracked->last_seen),
                        tracked->exit_time ? 0 : tracked->figures.time);
    g_auto(MetricSet) set = metric_set_make(TOPIC_EXIT, &tracked->sampled, time);
    if (tracked->was_killed)
        metric_set_add(&set, METRIC_KILLED, 1, NULL);
    if (tracked->has_status && tracked->was_killed)
        metric_set_add(&set, METRIC_SIGNAL, (uint64_t)WTERMSIG(tracked->status), NULL);
    else if (tracked->has_status)
        metric_set_add(&set, METRIC_STATUS, (uint64_t)WEXITSTATUS(tracked->status), NULL);
    if (tracked->ran_out_of_memory)
        metric_set_add(&set, METRIC_OUT_OF_MEMORY, 1, NULL);
    if (tracked_is_uncounted(tracked))
        metric_set_add(&set, METRIC_UNCOUNTED, 1, NULL);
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
    if (is_due) {
        g_clear_pointer(&tracked->quota_levels, g_array_unref);
        tracked->quota_levels = cgroup_levels_of(tracked->process->pid, "cpu");
        g_clear_pointer(&tracked->memory_levels, g_array_unref);
        tracked->memory_levels = cgroup_levels_of(tracked->process->pid, "memory");
    }
    if (clock_until(tracked->next_throttling) == 0)
        send_throttling(tracked, emitter);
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
