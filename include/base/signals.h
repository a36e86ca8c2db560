// SIGINT, SIGTERM and SIGHUP, taken on a thread of their own. Each wakes the main loop, which is
// then expected to finish its work. If the main thread is stuck instead, ghc-spy exits.
#pragma once

#include "base/base.h"

#include <signal.h>

// Both callbacks run on the signals' thread, until ghc-spy exits. Either may be NULL.
typedef struct {
    // Returns false for a signal that only repeats the one before, and is not to count.
    bool (*on_signal)(void *context, const siginfo_t *signal);
    // Whether ghc-spy must stay, though it is stuck.
    bool (*must_stay)(void *context);
    void *context;
} SignalHooks;

// For the main thread to call once, before any other thread is started.
void signals_catch(SignalHooks given);
// Has a main thread that is stuck past `time` end ghc-spy too, with no signal. 0 takes it back.
void signals_watch_deadline(uint64_t time);
unsigned signals_received(void);
// What a shell would report of a program that the latest one killed.
int signals_exit_status(void);
