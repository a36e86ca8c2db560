// Starting a command, held back until sampling is ready.
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct Launch Launch;

typedef enum {
    COMMAND_SHARES_STREAMS,
    COMMAND_WRITES_TO_STDERR,
    COMMAND_AVOIDS_TERMINAL, // streams that are the terminal become /dev/null
} CommandStreams;

// Forks, before any thread exists. The command runs as the invoking user, without the
// NULL-terminated `secret_variables`.
Launch *launch_prepare(char *const *command, const char *const *secret_variables,
                       CommandStreams streams, GError **error);
// A command that was never started is ended; one that was is left alone.
void launch_destroy(Launch *launch);

pid_t launch_pid(const Launch *launch);
// From here on, a process of the command's whose parent exits becomes our child, not init's. That
// is how a daemon is found, and what lets us trace it where Yama allows only descendants.
bool launch_start(Launch *launch, GError **error);
// Frees such children once they have exited. For the main thread to call a few times a second.
void launch_reap(Launch *launch);
// One of the command's descendants that still runs after the command has exited, or 0.
pid_t launch_survivor(const Launch *launch);
// Waits, and returns the status as a shell would: 128 + the signal for a killed command.
int launch_wait(Launch *launch);
