// The registers of a stopped thread, from ptrace or from a core file.
#pragma once

#include "arch/registers.h"
#include "base/bytes.h"

#include <sys/types.h>

typedef struct {
    Registers general;
    uint64_t thread_pointer; // where its thread-local variables end
    bool is_64_bit;
} ThreadRegisters;

// The thread must be stopped under our ptrace.
bool thread_registers_read(pid_t thread, ThreadRegisters *out);
// From the contents of a core file's NT_PRSTATUS note.
bool thread_registers_from_note(Bytes note, pid_t *thread, ThreadRegisters *out);
// Finds a thread pointer in a copy of the `count` words at `address`, which end inside the C
// library's descriptor of that thread. 0 if it is not there.
uint64_t thread_pointer_among(const uint64_t *words, size_t count, uint64_t address);
// If our stop made the thread's system call fail with EINTR, has the kernel restart it instead.
void thread_restart_interrupted_call(pid_t thread);
