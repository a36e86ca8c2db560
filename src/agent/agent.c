#include "agent/agent.h"

#include "agent/eventlog_socket.h"
#include "agent/otlp_delivery.h"
#include "agent/pyroscope.h"
#include "agent/rotation.h"
#include "base/clock.h"

#include <malloc.h>

// Within the 30 s that Kubernetes, and the 90 s that systemd, leave after SIGTERM.
#define FLUSH_PATIENCE (15 * SECOND)

struct Agent {
    Collector *collector;
    GPtrArray *destinations;
    guint timer;
    uint64_t flush_deadline;
};

#define TELL_EACH(agent, callback, argument)                                                       \
    FOR_EACH (const Destination *, destination, ((const Agent *)(agent))->destinations) {          \
        if (destination->sink.callback)                                                            \
            destination->sink.callback(destination->sink.context, argument);                       \
    }

static void on_sample(void *agent, const Sample *sample) {
    TELL_EACH(agent, sample, sample);
}

static void on_marker(void *agent, const Marker *marker) {
    TELL_EACH(agent, marker, marker);
}

static void on_figures(void *agent, const RuntimeFigures *figures) {
    TELL_EACH(agent, figures, figures);
}

static void on_metrics(void *agent, const MetricSet *metrics) {
    TELL_EACH(agent, metrics, metrics);
}

static void on_renamed(void *agent, const Location *location) {
    TELL_EACH(agent, renamed, location);
}

Sink agent_sink(Agent *agent) {
    return (Sink){agent, on_sample, on_marker, on_figures, on_renamed, on_metrics};
}

bool agent_wants_samples(const Agent *agent) {
    FOR_EACH (const Destination *, destination, agent->destinations) {
        if (!destination->wants_samples || destination->wants_samples(destination))
            return true;
    }
    return false;
}

static void on_wishes_changed(void *context) {
    const Agent *agent = context;
    if (!agent->flush_deadline)
        collector_set_enabled(agent->collector, agent_wants_samples(agent));
}

static void end_interval(const Agent *agent, bool is_last) {
    collector_tell_of_gaps(agent->collector);
    uint64_t time = collector_time(agent->collector);
    Losses lost = collector_losses(agent->collector);
    FOR_EACH (Destination *, destination, agent->destinations)
        destination->end_interval(destination, time, &lost, is_last);
}

static gboolean on_interval(void *context) {
    const Agent *agent = context;
    collector_flush(agent->collector);
    collector_follow_wall_clock(agent->collector);
    end_interval(agent, false);
    malloc_trim(0);
    return G_SOURCE_CONTINUE;
}

static void destination_destroy(void *destination) {
    ((Destination *)destination)->destroy(destination);
}

static bool add(Agent *agent, Destination *destination) {
    if (destination)
        g_ptr_array_add(agent->destinations, destination);
    return destination;
}

Agent *agent_create(const AgentOptions *options, Collector *collector, GError **error) {
    g_autoptr(Agent) agent = g_new(Agent, 1);
    *agent = (Agent){collector, g_ptr_array_new_with_free_func(destination_destroy),
                     g_timeout_add((guint)(options->interval / MILLISECOND), on_interval, agent)};
    const ProfileInfo *info = collector_info(collector);
    const UploadOptions *upload = &options->upload;
    if (!upload_options_check(upload, error) ||
        (options->pyroscope &&
         !add(agent, pyroscope_create(options->pyroscope, upload, info, error))) ||
        (options->otlp && !add(agent, otlp_delivery_create(options->otlp, upload, info, error))) ||
        (options->directory &&
         !add(agent, rotation_create(options->directory, options->max_bytes, info, error))) ||
        (options->socket &&
         !add(agent, eventlog_socket_create(options->socket, options->wire, collector,
                                            on_wishes_changed, agent, error))))
        return NULL;
    return g_steal_pointer(&agent);
}

void agent_destroy(Agent *agent) {
    g_clear_handle_id(&agent->timer, g_source_remove);
    g_ptr_array_unref(agent->destinations);
    g_free(agent);
}

void agent_finish(Agent *agent) {
    g_clear_handle_id(&agent->timer, g_source_remove);
    agent->flush_deadline = clock_now() + FLUSH_PATIENCE;
    end_interval(agent, true);
}

bool agent_has_failed(Agent *agent) {
    FOR_EACH (Destination *, destination, agent->destinations) {
        if (destination->has_failed && destination->has_failed(destination))
            return true;
    }
    return false;
}

bool agent_is_flushing(Agent *agent) {
    FOR_EACH (Destination *, destination, agent->destinations) {
        if (destination->is_busy && destination->is_busy(destination))
            return clock_until(agent->flush_deadline) > 0;
    }
    return false;
}
