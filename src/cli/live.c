#include "cli/live.h"

#include "agent/secrets.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "code/packed_program.h"
#include "process/launch.h"
#include "process/procfs.h"
#include "process/signal_relay.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#define WAIT_STEP_MS 10
#define COMMAND_CHECK_MS 200
// A packer has unpacked its program by then.
#define UNPACKING_TIME (3 * SECOND)
#define LAST_GRACE (200 * MILLISECOND)

typedef struct {
    Live *live;
    int handle;
    guint watch;
} Watched;

struct Live {
    const LiveSettings *settings;
    GArray *events;
    GArray *pids;
    Launch *launch;
    Collector *collector;
    Watched *watched; // one for each pid
    guint running;
    guint command_timer;
    pid_t survivor; // a process that the command left running
    bool is_packed;
    bool has_quit;
};

static bool read_pids(const GPtrArray *words, GArray *pids, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH (const char *, word, words) {
        guint64 number;
        if (!g_ascii_string_to_unsigned(word, 10, 1, INT32_MAX, &number, NULL))
            return fail_as(error, ERROR_USAGE,
                           "-p/--pid cannot be '%s'; give a process id, as from 'pgrep NAME'",
                           word);
        pid_t pid = (pid_t)number;
        if (g_hash_table_add(seen, as_key(number)))
            g_array_append_val(pids, pid);
    }
    return true;
}

static gboolean on_exit_of_target(int fd, GIOCondition condition, void *context) {
    Watched *watched = context;
    watched->watch = 0;
    Live *live = watched->live;
    live->running--;
    live->survivor = live->launch ? launch_survivor(live->launch) : 0;
    return G_SOURCE_REMOVE;
}

static void watch_targets(Live *live) {
    live->watched = g_new0(Watched, live->pids->len + 1);
    for (guint i = 0; i < live->pids->len; i++) {
        Watched *watched = &live->watched[i];
        *watched = (Watched){live, process_handle_open(g_array_index(live->pids, pid_t, i))};
        live->running += watched->handle >= 0 || errno != ESRCH;
        if (watched->handle >= 0)
            watched->watch = g_unix_fd_add(watched->handle, G_IO_IN, on_exit_of_target, watched);
    }
}

// We hold a descriptor for each CPU and for each mapped file.
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

Live *live_prepare(LiveSettings *settings, char **command, CommandStreams streams, GError **error) {
    g_autoptr(Live) live = g_new(Live, 1);
    *live = (Live){settings, live_settings_complete(settings, command, error),
                   g_array_new(false, false, sizeof(pid_t))};
    if (!live->events || (settings->pids && !read_pids(settings->pids, live->pids, error)))
        return NULL;
    signal(SIGCHLD, SIG_DFL);
    if (command[0]) {
        live->launch = launch_prepare(command, secret_variables, streams, error);
        if (!live->launch)
            return NULL;
        pid_t pid = launch_pid(live->launch);
        g_array_append_val(live->pids, pid);
    }
    settings->collector.sampler.target.pids = (const pid_t *)live->pids->data;
    settings->collector.sampler.target.pid_count = live->pids->len;
    raise_descriptor_limit();
    signals_catch(live->launch ? signal_relay_start(launch_pid(live->launch)) : (SignalHooks){0});
    signal(SIGPIPE, SIG_IGN);
    watch_targets(live);
    live->collector = collector_create(&settings->collector, error);
    return live->collector ? g_steal_pointer(&live) : NULL;
}

void live_destroy(Live *live) {
    if (!live)
        return;
    collector_destroy(live->collector);
    for (guint i = 0; live->watched && i < live->pids->len; i++) {
        g_clear_handle_id(&live->watched[i].watch, g_source_remove);
        fd_close(&live->watched[i].handle);
    }
    g_clear_handle_id(&live->command_timer, g_source_remove);
    signal_relay_stop();
    launch_destroy(live->launch);
    g_free(live->watched);
    g_array_unref(live->pids);
    g_clear_pointer(&live->events, g_array_unref);
    g_free(live);
}

Collector *live_collector(const Live *live) {
    return live->collector;
}

static gboolean wake(void *context) {
    return G_SOURCE_CONTINUE;
}

static void warn_if_packed(Live *live) {
    if (live->is_packed || live->running == 0 || collector_saw_haskell(live->collector) ||
        collector_time(live->collector) > UNPACKING_TIME)
        return;
    g_autoptr(GError) error = NULL;
    live->is_packed = !packed_program_check(launch_pid(live->launch), &error);
    if (live->is_packed)
        log_notice("%s", error->message);
}

static gboolean check_command(void *context) {
    Live *live = context;
    launch_reap(live->launch);
    if (live->survivor && !procfs_live_thread(live->survivor))
        live->survivor = launch_survivor(live->launch);
    warn_if_packed(live);
    return G_SOURCE_CONTINUE;
}

static void tell_of_survivor(const Live *live) {
    if (!live->survivor || live->settings->duration || signals_received() ||
        live->settings->collector.sampler.target.no_children)
        return;
    g_autoptr(Process) child = process_create(live->survivor, NULL);
    log_notice("%s has exited, but its child %s (pid %d) runs on; give -d to go on sampling for "
               "that long, or attach with -p %d",
               live->settings->collector.command[0], child->name, child->pid, child->pid);
}

bool live_run(Live *live, Sink sink, bool starts_paused, GError **error) {
    collector_start(live->collector, sink);
    collector_set_enabled(live->collector, !starts_paused);
    if (live->launch && !launch_start(live->launch, error))
        return false;
    if (live->launch)
        live->command_timer = g_timeout_add(COMMAND_CHECK_MS, check_command, live);
    // Only now, so that any error in getting this far stands alone.
    if (collector_fallback_reason(live->collector))
        log_notice("using ptrace, which pauses the target briefly for each sample: %s",
                   collector_fallback_reason(live->collector));
    uint64_t duration = live->settings->duration;
    uint64_t deadline = duration ? clock_now() + duration : UINT64_MAX;
    guint timer = g_timeout_add(
        duration ? (guint)MIN(duration / MILLISECOND + 1, G_MAXINT) : G_MAXINT, wake, NULL);
    signals_watch_deadline(duration ? deadline : 0);
    while (!live->has_quit && !signals_received() && !live_target_has_ended(live) &&
           clock_now() < deadline && !collector_failure(live->collector))
        g_main_context_iteration(NULL, true);
    g_source_remove(timer);
    collector_stop(live->collector);
    signals_watch_deadline(0);
    tell_of_survivor(live);
    const GError *failure = collector_failure(live->collector);
    return !failure || fail(error, "%s", failure->message);
}

void live_quit(Live *live) {
    live->has_quit = true;
}

bool live_was_interrupted(const Live *live) {
    return signals_received() > 0;
}

bool live_target_has_ended(const Live *live) {
    bool follows_survivor = live->survivor && live->settings->duration &&
                            !live->settings->collector.sampler.target.no_children;
    return live->pids->len > 0 && live->running == 0 && !follows_survivor;
}

bool live_wait_while(Live *live, bool (*goes_on)(void *context), void *context) {
    unsigned earlier_signals = signals_received();
    guint timer = g_timeout_add(WAIT_STEP_MS, wake, NULL);
    while (signals_received() == earlier_signals && goes_on(context))
        g_main_context_iteration(NULL, true);
    g_source_remove(timer);
    return signals_received() == earlier_signals;
}

void live_end_command(Live *live) {
    if (live->launch && live->running > 0 && !signals_received())
        kill(launch_pid(live->launch), SIGTERM);
}

static bool is_running(void *live) {
    return ((const Live *)live)->running > 0;
}

// The command has had each signal that we have. After the first it may take as long as it needs to
// clean up. After a second we leave it, unless we are PID 1, whose exit would kill it.
int live_exit_status(Live *live) {
    if (!live->launch)
        return 0;
    while (g_main_context_iteration(NULL, false))
        continue;
    if (is_running(live) && !signals_received() && !live->has_quit)
        log_notice("waiting for %s to exit; Ctrl-C ends it", live->settings->collector.command[0]);
    while (live->watched[0].handle >= 0 && is_running(live)) {
        if (signals_received() < 2 || getpid() == 1)
            live_wait_while(live, is_running, live);
        else if (poll(&(struct pollfd){live->watched[0].handle, POLLIN}, 1,
                      (int)(LAST_GRACE / MILLISECOND)) == 1)
            break;
        else
            return signals_exit_status();
    }
    return launch_wait(live->launch);
}
