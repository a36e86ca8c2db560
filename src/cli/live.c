#include "cli/live.h"

#include "agent/secrets.h"
#include "base/clock.h"
#include "base/log.h"
#include "process/launch.h"
#include "process/procfs.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#define WAIT_STEP_MS 10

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
    int signals;
    guint signal_watch;
    unsigned signal_count;
    int last_signal;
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

// What the terminal sends, the command has had too.
static gboolean on_signal(int fd, GIOCondition condition, void *context) {
    Live *live = context;
    struct signalfd_siginfo received;
    if (read(fd, &received, sizeof received) != sizeof received)
        return G_SOURCE_CONTINUE;
    live->signal_count++;
    live->last_signal = (int)received.ssi_signo;
    if (live->launch && live->running > 0 && received.ssi_code != SI_KERNEL)
        kill(launch_pid(live->launch), live->last_signal);
    return G_SOURCE_CONTINUE;
}

static void catch_signals(Live *live) {
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // not under nohup
        sigaddset(&caught, SIGHUP);
    live->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    live->signal_watch = g_unix_fd_add(live->signals, G_IO_IN, on_signal, live);
    sigaddset(&caught, SIGCHLD); // which the ptrace sampler waits for
    sigprocmask(SIG_BLOCK, &caught, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static gboolean on_exit_of_target(int fd, GIOCondition condition, void *context) {
    Watched *watched = context;
    watched->watch = 0;
    watched->live->running--;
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
                   g_array_new(false, false, sizeof(pid_t)), .signals = -1};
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
    catch_signals(live);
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
    g_clear_handle_id(&live->signal_watch, g_source_remove);
    fd_close(&live->signals);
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

bool live_run(Live *live, Sink sink, bool starts_paused, GError **error) {
    collector_start(live->collector, sink);
    collector_set_enabled(live->collector, !starts_paused);
    if (live->launch && !launch_start(live->launch, error))
        return false;
    // Only now, so that any error in getting this far stands alone.
    if (collector_fallback_reason(live->collector))
        log_notice("using ptrace, which pauses the target briefly for each sample: %s",
                   collector_fallback_reason(live->collector));
    uint64_t duration = live->settings->duration;
    uint64_t deadline = duration ? clock_now() + duration : UINT64_MAX;
    guint timer = g_timeout_add(
        duration ? (guint)MIN(duration / MILLISECOND + 1, G_MAXINT) : G_MAXINT, wake, NULL);
    while (!live->has_quit && live->signal_count == 0 && !live_target_has_ended(live) &&
           clock_now() < deadline && !collector_failure(live->collector))
        g_main_context_iteration(NULL, true);
    g_source_remove(timer);
    collector_stop(live->collector);
    const GError *failure = collector_failure(live->collector);
    return !failure || fail(error, "%s", failure->message);
}

void live_quit(Live *live) {
    live->has_quit = true;
}

bool live_was_interrupted(const Live *live) {
    return live->signal_count > 0;
}

bool live_target_has_ended(const Live *live) {
    return live->pids->len > 0 && live->running == 0;
}

bool live_wait_while(Live *live, bool (*goes_on)(void *context), void *context) {
    unsigned earlier_signals = live->signal_count;
    guint timer = g_timeout_add(WAIT_STEP_MS, wake, NULL);
    while (live->signal_count == earlier_signals && goes_on(context))
        g_main_context_iteration(NULL, true);
    g_source_remove(timer);
    return live->signal_count == earlier_signals;
}

void live_end_command(Live *live) {
    if (live->launch && live->running > 0)
        kill(launch_pid(live->launch), SIGTERM);
}

static bool is_running(void *live) {
    return !live_target_has_ended(live);
}

int live_exit_status(Live *live) {
    if (!live->launch)
        return 0;
    while (g_main_context_iteration(NULL, false))
        continue;
    if (is_running(live) && live->signal_count == 0 && !live->has_quit)
        log_notice("waiting for %s to exit; Ctrl-C ends it", live->settings->collector.command[0]);
    if (live->watched[0].handle >= 0 && !live_wait_while(live, is_running, live)) {
        g_usleep(G_USEC_PER_SEC / 5);
        while (g_main_context_iteration(NULL, false))
            continue;
        if (is_running(live))
            return 128 + live->last_signal;
    }
    return launch_wait(live->launch);
}
