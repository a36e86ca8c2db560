// When a thread runs: its sleep, and its share of a busy machine.
#pragma once

#include "base/base.h"

// Starts out as zeroes.
typedef struct {
    GMutex lock;
    GCond cancellation;
    bool is_cancelled;
} Alarm;

// False, and at once, if another thread has cancelled it.
bool alarm_sleep_until(Alarm *alarm, uint64_t time);
void alarm_cancel(Alarm *alarm);

// For a thread that looks at a target on a timer. If it woke only when the target gave up the CPU,
// it would see little but the places where that happens.
void thread_wake_promptly(void);
// The same, and ahead of others on a busy machine, unless we were started with a niceness. Only for
// a thread that bounds its own use of the CPU.
void thread_run_first(void);
void thread_run_in_background(void);
