// Stopping another process's thread for a moment, unnoticed. If we die meanwhile, the kernel
// resumes it. One of our threads must make all the calls for a tracee.
#pragma once

#include "arch/native.h"

#include <sys/types.h>

typedef enum {
    TRACEE_STOPPED,
    TRACEE_PENDING, // it has yet to stop: wait again
    TRACEE_GONE,
} TraceeState;

// Every stop lies between these two, which one thread calls. A thread can have only one tracer, so
// the ptrace sampler and a heap snapshot take turns. Meanwhile ghc-spy is not suspended.
void tracee_begin_turn(void);
void tracee_end_turn(void);

// False, with errno set, if the thread cannot be traced. The first leaves it running.
bool tracee_seize(pid_t thread);
bool tracee_interrupt(pid_t thread);
// Whether we trace it already. If so, this interrupts it.
bool tracee_is_ours(pid_t thread);
// `keeps_status` leaves the exit status of a process, which may be our child, for whoever waits.
TraceeState tracee_wait(pid_t thread, bool keeps_status, uint64_t timeout);
// The same at once. It frees a thread that has died, and unlike the rest is for any of our threads
// to call.
TraceeState tracee_poll(pid_t thread, bool keeps_status);

// Resumes a stopped thread, with any signal and any system call that the stop got in the way of.
// False if it was killed while it was stopped, as by another thread's exec. It is then still ours,
// and that exec waits until tracee_wait has freed it.
bool tracee_release(pid_t thread);
// Waits, and resumes the thread if it has stopped.
TraceeState tracee_release_within(pid_t thread, bool keeps_status, uint64_t timeout);

// Finds out, without stopping the process, whether we may trace it.
bool tracee_check(pid_t pid, GError **error);
// Explains why tracee_interrupt failed. Always returns false.
bool tracee_refused(pid_t pid, int code, GError **error);
