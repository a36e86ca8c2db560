// Passes the signals that ghc-spy gets on to a launched command, unless it has had them already.
#pragma once

#include "base/signals.h"

#include <sys/types.h>

// Forks, and so must come before any thread is started. For signals_catch, once.
SignalHooks signal_relay_start(pid_t command);
// Ends the helper process. Any later signal is simply passed on.
void signal_relay_stop(void);
