// All threads of one process, each either stopped under our ptrace or watched while it sleeps.
// One thread of ours, the tracer, makes every call but tracee_set_reap. It should then exit, which
// is the only way to let go of a thread that has yet to stop.
#pragma once

#include "process/paused_thread.h"

typedef struct TraceeSet TraceeSet;

TraceeSet *tracee_set_create(pid_t pid);
void tracee_set_destroy(TraceeSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceeSet, tracee_set_destroy)

// Returns 0; ETIMEDOUT at the deadline; EINTR if ghc-spy is to be suspended; ESRCH if the process
// is gone; or the errno of a refusal. Whichever it is, tracee_set_release must follow.
int tracee_set_stop(TraceeSet *set, uint64_t deadline);
// Of PausedThread.
const GArray *tracee_set_threads(const TraceeSet *set);
// False if a watched thread has run. The next tracee_set_stop then stops that one too.
bool tracee_set_is_still(TraceeSet *set);
void tracee_set_release(TraceeSet *set);

// Lets the threads that have died under our ptrace be freed. For any thread of ours to call.
void tracee_set_reap(TraceeSet *set);
