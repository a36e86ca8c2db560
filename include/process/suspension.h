// Ctrl-Z must not suspend ghc-spy while it has a target stopped, or the target would stay so.
// Between these two calls the signals of job control wait. SIGSTOP cannot be made to.
#pragma once

#include "base/base.h"

// Any threads may call them, in pairs.
void suspension_defer(void);
void suspension_allow(void);

// True if such a signal has come, and the target should be let go now.
bool suspension_is_waiting(void);
