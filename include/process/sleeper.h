// A thread that is asleep in a system call, as /proc shows it without waking it.
#pragma once

#include "arch/thread_registers.h"
#include "process/procfs.h"

typedef struct {
    long call;
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t instruction_pointer;
    uint64_t sleeps; // how often it has gone to sleep
} Sleeper;

// `directory` is the thread's, in /proc. False if the thread is running, or gone.
bool sleeper_read(int directory, Sleeper *out);
// The same but for `sleeps`, which takes longer to read than all the rest.
bool sleeper_read_call(int directory, Sleeper *out);
// Whether it has woken at all since it was read.
bool sleeper_has_run(const Sleeper *sleeper, int directory);
// Whether it is now stopped, and has not slept again before that.
bool sleeper_was_woken_by_stop(const Sleeper *sleeper, int directory);
// Whether its call reads, writes, accepts or connects the descriptor that is its first argument.
bool sleeper_transfers(const Sleeper *sleeper);
// Whether its call may have a timeout that the kernel, after a stop, would count from zero again.
bool sleeper_has_fragile_timeout(const Sleeper *sleeper, int directory);
// Of any thread, asleep or not; 0 if it cannot be found.
uint64_t thread_pointer_of(pid_t thread);
// The instruction, stack and thread pointers. All other registers are unknown, and read as 0.
ThreadRegisters sleeper_registers(const Sleeper *sleeper, pid_t thread);
