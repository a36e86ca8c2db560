#include "cli/live_options.h"

#include "base/log.h"
#include "process/procfs.h"

#define FIELD(name) offsetof(LiveSettings, name)

const Option target_options[] = {
    {"pid", 'p', "PID[,PID]", parse_comma_list, FIELD(pids),
     "these processes, and their descendants"},
    {"no-children", 0, NULL, parse_flag, FIELD(collector.sampler.target.no_children),
     "leave descendants out"},
    {"all", 'a', NULL, parse_flag, FIELD(all), "every process"},
    {"cgroup", 0, "PATH", parse_string, FIELD(collector.sampler.target.cgroup),
     "every process in or under this cgroup"},
    {0},
};

const Option sampling_options[] = {
    {"frequency", 'F', "HZ", parse_real, FIELD(frequency), "samples a second (99)", 1,
     MAX_FREQUENCY},
    {"duration", 'd', "TIME", parse_time, FIELD(duration), "stop sampling after this long", 1e6},
    {"event", 'e', "EVENT[,EVENT]", parse_strings, FIELD(events),
     "cpu, wall, alloc, heap, live[:NAME], gc, requests, io, descriptors, exceptions, "
     "calls:FUNCTION or a perf event; cpu@999 sets a rate"},
    {"count", 'c', "N", parse_count, FIELD(collector.counter_period),
     "sample every Nth perf event, whatever the rate", 1, 1e15},
    MAX_STACK_OPTION(FIELD(collector.sampler.capture.max_stack)),
    NO_INFERRED_OPTION(FIELD(collector.sampler.capture.no_inferred)),
    {"sampler", 0, "bpf|ptrace", parse_choice, FIELD(collector.sampler.choice),
     "use this one, with no fallback", SAMPLER_BPF},
    {"markers", 0, NULL, parse_flag, FIELD(collector.markers),
     "catch traceMarker and traceEvent with a uprobe"},
    {"heap-interval", 0, "TIME", parse_time, FIELD(collector.event_options.heap_interval),
     "between the censuses of -e heap or live", 1e6},
    {"probe-budget", 0, "PERCENT", parse_real, FIELD(collector.event_options.probe_budget),
     "how much probes may slow the target (2)", 0.01, 100},
    {"max-pause", 0, "TIME", parse_time, FIELD(collector.sampler.max_pause),
     "stop the target for at most this long at a time", 1e6},
    {0},
};

static bool complete_target(LiveSettings *settings, char **command, GError **error) {
    SamplerOptions *sampler = &settings->collector.sampler;
    int given = !!settings->pids + settings->all + !!sampler->target.cgroup + !!command[0];
    if (given == 2 && command[0])
        return fail_as(error, ERROR_USAGE,
                       "there are two targets, since '%s' is taken for a command to run; leave out "
                       "one, or check the option before that word",
                       command[0]);
    if (given != 1)
        return fail_as(error, ERROR_USAGE,
                       "%s; give one of -p PID, -a, --cgroup PATH or -- COMMAND",
                       given ? "there are two targets" : "a target is missing");
    sampler->target.kind = settings->pids  ? TARGET_PROCESSES
                           : settings->all ? TARGET_MACHINE
                           : command[0]    ? TARGET_COMMAND
                                           : TARGET_CGROUP;
    settings->collector.command = command[0] ? command : NULL;
    if (settings->collector.markers && sampler->choice == SAMPLER_PTRACE)
        return fail_as(error, ERROR_USAGE,
                       "--markers needs the BPF sampler; leave out '--sampler ptrace', or use "
                       "--eventlog FILE");

    size_t max_stack = sampler->capture.max_stack;
    sampler->capture.max_stack = max_stack ? max_stack & ~(size_t)7 : usual_max_stack();
    return true;
}

// Past its limit the kernel skips samples without a word, and those left would weigh too little. It
// counts them in each of its ticks, so a rate just below the limit can pass it too.
static void keep_below_kernel_limit(GArray *events) {
    double most =
        MAX((double)system_setting("/proc/sys/kernel/perf_event_max_sample_rate", LONG_MAX) / 2, 1);
    FOR_EACH_ELEMENT (EventRequest, request, events) {
        TriggerKind trigger = request->type->trigger;
        if (request->frequency <= most || (trigger != TRIGGER_TIMER && trigger != TRIGGER_COUNTER))
            continue;
        log_notice("sampling %s at %.0f Hz, since the kernel would throttle %.0f; raise the sysctl "
                   "kernel.perf_event_max_sample_rate",
                   request->name, most, request->frequency);
        request->frequency = most;
    }
}

// Moving the watchpoints takes so long that a higher rate gives no more samples, but skewed ones.
static void keep_watchpoints_steady(GArray *events) {
    const double most = 4999;
    FOR_EACH_ELEMENT (EventRequest, request, events) {
        if (request->type->trigger != TRIGGER_WATCHPOINT || request->frequency <= most + 1)
            continue;
        log_notice("sampling %s at %.0f Hz, since allocation cannot be watched any faster",
                   request->name, most);
        request->frequency = most;
    }
}

GArray *live_settings_complete(LiveSettings *settings, char **command, GError **error) {
    if (!complete_target(settings, command, error))
        return NULL;
    GArray *events = event_requests_parse(
        settings->events, settings->frequency > 0 ? settings->frequency : DEFAULT_FREQUENCY, error);
    if (events && settings->collector.sampler.choice != SAMPLER_PTRACE)
        keep_below_kernel_limit(events);
    if (events)
        keep_watchpoints_steady(events);
    bool has_heap = false;
    for (guint i = 0; events && i < events->len; i++)
        has_heap |=
            event_traits(&(EventInfo){g_array_index(events, EventRequest, i).name})->is_snapshot;
    if (events && settings->collector.event_options.heap_interval && !has_heap)
        log_notice("--heap-interval does nothing by itself; add -e heap to take censuses");
    settings->collector.events = events;
    return events;
}
