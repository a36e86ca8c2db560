// Ctrl-Z must not suspend ghc-spy while it has a target stopped, or the target would stay so.
// Between these two calls the signals of job control wait. SIGSTOP cannot be made to, and is undone
// within a tenth of a second.
#pragma once

#include "base/base.h"

// Any thread may call them, but only one at a time.
void suspension_defer(void);
void suspension_allow(void);

// True if such a signal has come, and the target should be let go now.
bool suspension_is_waiting(void);
