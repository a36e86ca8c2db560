// All threads of one process, each either stopped under our ptrace or left alone and watched.
// One thread of ours, the tracer, makes every call but tracee_set_reap. It should then exit, which
// is the only way to let go of a thread that has yet to stop.
#pragma once

#include "process/pause_guide.h"
#include "process/paused_thread.h"

typedef struct TraceeSet TraceeSet;

// `guide` may be NULL.
TraceeSet *tracee_set_create(pid_t pid, const PauseGuide *guide);
void tracee_set_destroy(TraceeSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceeSet, tracee_set_destroy)

// Gets ready to stop the threads that run now before the others. Returns whether any of them will
// stop by itself at the guide's cue.
bool tracee_set_stand_by(TraceeSet *set);
// Whether one of those has stopped, for that or for any other signal.
bool tracee_set_is_cued(const TraceeSet *set);
// Returns 0; ETIMEDOUT at the deadline; EINTR if ghc-spy is to be suspended; ESRCH if the process
// is gone; or the errno of a refusal. Whichever it is, tracee_set_release must follow.
int tracee_set_stop(TraceeSet *set, uint64_t deadline);
// Of PausedThread.
const GArray *tracee_set_threads(const TraceeSet *set);
// False if a watched thread has run. The next tracee_set_stop then stops that one too.
bool tracee_set_is_still(TraceeSet *set);
// For when the next stop does not follow at once.
void tracee_set_forget_wakes(TraceeSet *set);
void tracee_set_release(TraceeSet *set);

// Lets the threads that have died under our ptrace be freed. For any thread of ours to call.
void tracee_set_reap(TraceeSet *set);
