// What watching a running process needs of the CPU that ghc-spy itself runs on.
#pragma once

#include "arch/thread_registers.h"
#include "base/memory.h"

#include <sys/types.h>

// The thread must be stopped under our ptrace.
bool thread_registers_read(pid_t thread, ThreadRegisters *out);
// The pthread_t of the thread whose list of robust mutexes lies at that address; or 0.
uint64_t thread_descriptor_holding(const Memory *memory, uint64_t robust_list);

// Whether the next function can work at all.
extern const bool can_restart_interrupted_calls;
// If our stop made the thread's system call fail with EINTR, has the kernel restart it instead.
void thread_restart_interrupted_call(pid_t thread);
// The same where that cannot work, for a call whose six arguments were read before the stop.
void thread_repeat_interrupted_call(pid_t thread, const uint64_t *arguments);

// False if this kernel would harm a program that hits a watchpoint.
bool watchpoints_are_safe(GError **error);
