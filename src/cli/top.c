#include "cli/commands.h"
#include "cli/live.h"

#include "base/log.h"
#include "view/top/top.h"

typedef struct {
    LiveSettings live;
} Settings;

static void quit(void *live) {
    live_quit(live);
}

static bool is_open(void *top) {
    return top_is_open(top);
}

static int run(void *pointer, char **operands, GError **error) {
    LiveSettings *settings = &((Settings *)pointer)->live;
    g_autoptr(Live) live = top_check_terminal(error)
                               ? live_prepare(settings, operands, COMMAND_AVOIDS_TERMINAL, error)
                               : NULL;
    Top *top = live ? top_create(live_collector(live), quit, live, error) : NULL;
    if (!top)
        return 0;
    bool has_run = live_run(live, top_sink(top), false, error);
    bool has_ended = live_target_has_ended(live);
    if (has_run && has_ended && !settings->duration && !live_was_interrupted(live)) {
        top_show_end(top, "EXITED (q quits)");
        live_wait_while(live, is_open, top);
    }
    top_destroy(top);
    if (!has_run)
        return 0;
    // A command that was started to be watched does not outlive the view.
    live_end_command(live);
    int status = live_exit_status(live);
    if (has_ended && status != 0)
        log_notice("%s exited with status %d; top hides its messages, unless you add 2>FILE",
                   operands[0], status);
    return has_ended ? status : 0;
}

const Command top_command = {
    "top",
    "Watch where the time goes, live",
    "TARGET",
    "ghc-spy top -p 1234\nghc-spy top -e cpu,alloc -- ./server",
    0,
    RUNS_COMMAND,
    {LIVE_GROUPS(Settings, live)},
    sizeof(Settings),
    run,
};
