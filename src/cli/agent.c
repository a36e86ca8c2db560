#include "cli/commands.h"
#include "cli/live.h"
#include "cli/progress.h"

#include "agent/agent.h"
#include "agent/secrets.h"
#include "base/clock.h"
#include "base/log.h"

#define STATUS_INTERVAL_MS 1000
#define USUAL_INTERVAL (10 * SECOND)
#define LONGEST_INTERVAL (24 * 3600 * SECOND)
#define USUAL_MAX_BYTES (1024 * MIB)

typedef struct {
    LiveSettings live;
    AgentOptions agent;
    const char *credentials;
} Settings;

#define FIELD(name) offsetof(Settings, agent.name)

static const Option options[] = {
    {"pyroscope", 0, "URL", parse_string, FIELD(pyroscope), "send pprof to this Pyroscope server"},
    {"otlp", 0, "URL", parse_string, FIELD(otlp),
     "send OTLP profiles here; 'env' takes it from OTEL_*"},
    {"output-dir", 0, "DIR", parse_string, FIELD(directory), "write a recording for each interval"},
    {"eventlog-socket", 0, "PATH", parse_string, FIELD(socket), "serve the live eventlog here"},
    {"interval", 0, "TIME", parse_time, FIELD(interval), "between profiles (10s)", 1e8},
    {"service", 0, "NAME", parse_string, FIELD(upload.service),
     "the service's name (each process's own)"},
    {"label", 0, "KEY=VALUE", parse_strings, FIELD(upload.labels),
     "add this to what is sent; repeatable"},
    {"credentials", 0, "FILE", parse_string, offsetof(Settings, credentials),
     "PYROSCOPE_* and OTEL_* settings, as NAME=VALUE lines"},
    {"ca-file", 0, "FILE", parse_string, FIELD(upload.authority_file),
     "trust this certificate authority"},
    {"max-size", 0, "SIZE", parse_size, FIELD(max_bytes),
     "of --output-dir, past which the oldest go (1g)", 0x1p12, 0x1p44},
    {"eventlog-format", 0, "0.5|0.4", parse_choice, FIELD(wire),
     "ghc-stack-profiler's version, on the socket (0.5)", WIRE_0_5},
    {0},
};

static bool complete_options(AgentOptions *agent, GError **error) {
    if (!agent->pyroscope && !agent->otlp && !agent->directory && !agent->socket)
        return fail_as(error, ERROR_USAGE,
                       "a destination is missing; give --pyroscope URL, --otlp URL, --output-dir "
                       "DIR or --eventlog-socket PATH");
    agent->interval = agent->interval ? agent->interval : USUAL_INTERVAL;
    agent->max_bytes = agent->max_bytes ? agent->max_bytes : USUAL_MAX_BYTES;
    return agent->interval <= LONGEST_INTERVAL ||
           fail_as(error, ERROR_USAGE, "--interval is too long; give at most 24h");
}

static bool is_flushing(void *agent) {
    return agent_is_flushing(agent);
}

static gboolean show_status(void *collector) {
    g_autofree char *progress = progress_describe(collector);
    log_status("profiling: %s; Ctrl-C stops", progress);
    return G_SOURCE_CONTINUE;
}

static bool serve(Live *live, const AgentOptions *agent_options, bool *has_failed, GError **error) {
    Collector *collector = live_collector(live);
    g_autoptr(Agent) agent = agent_create(agent_options, collector, error);
    if (!agent)
        return false;
    log_notice("profiling %s", collector_info(collector)->target);
    guint timer = g_timeout_add(STATUS_INTERVAL_MS, show_status, collector);
    bool has_run = live_run(live, agent_sink(agent), !agent_wants_samples(agent), error);
    g_source_remove(timer);
    log_clear_status();
    if (!has_run)
        return false;
    agent_finish(agent);
    live_wait_while(live, is_flushing, agent);
    *has_failed = agent_has_failed(agent);
    progress_summarise(collector);
    return true;
}

static int run(void *pointer, char **operands, GError **error) {
    Settings *settings = pointer;
    g_autoptr(Live) live =
        complete_options(&settings->agent, error)
            ? live_prepare(&settings->live, operands, COMMAND_SHARES_STREAMS, error)
            : NULL;
    bool has_failed = false;
    // Only now, since a command has been forked off and so cannot inherit them.
    if (!live || (settings->credentials && !settings_load(settings->credentials, error)) ||
        !serve(live, &settings->agent, &has_failed, error))
        return 0;
    return operands[0] ? live_exit_status(live) : has_failed;
}

const Command agent_command = {
    "agent",
    "Profile continuously, and deliver the profiles",
    "TARGET",
    "ghc-spy agent -a -F 19 --pyroscope http://localhost:4040\nghc-spy agent -p 1234 --output-dir "
    "profiles --interval 1m\nghc-spy agent --eventlog-socket /tmp/server.sock -- ./server",
    0,
    RUNS_COMMAND,
    {{"Delivery", options}, LIVE_GROUPS(Settings, live)},
    sizeof(Settings),
    run,
};
