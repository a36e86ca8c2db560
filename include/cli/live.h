// The run that all commands share which sample a live target.
#pragma once

#include "cli/live_options.h"
#include "process/launch.h"

typedef struct Live Live;

// Must come before any thread is started. A command is made ready, but does not run yet.
Live *live_prepare(LiveSettings *settings, char **command, CommandStreams streams, GError **error);
void live_destroy(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_destroy)

Collector *live_collector(const Live *live);
// Starts any command, and samples until the target ends, the time is up, a signal comes or
// live_quit is called. Sampling is on from the start unless `starts_paused`.
bool live_run(Live *live, Sink sink, bool starts_paused, GError **error);
void live_quit(Live *live);
bool live_was_interrupted(const Live *live);
// With a duration, a command's daemon keeps the target going.
bool live_target_has_ended(const Live *live);
// Runs the main loop while `goes_on` says so. False if a signal ended the wait.
bool live_wait_while(Live *live, bool (*goes_on)(void *context), void *context);
// Asks a command that still runs to end, unless a signal has done so.
void live_end_command(Live *live);
// Waits for any command, and returns its status.
int live_exit_status(Live *live);
