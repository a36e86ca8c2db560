// Takes snapshots from user space, with the code that the BPF program uses.
#pragma once

#include "arch/thread_registers.h"
#include "base/memory.h"
#include "capture/target.h"

#include "capture_state.h"

#include <sys/types.h>

typedef struct Capturer Capturer;

// A stopped OS thread.
typedef struct {
    pid_t pid;
    pid_t tid;
    ThreadRegisters registers;
    uint64_t main_stack_top;
    KnownThread known;         // as the last capture of this thread left it
    const RuntimeFacts *facts; // or NULL
} StoppedThread;

Capturer *capturer_create(CaptureOptions options);
void capturer_destroy(Capturer *capturer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capturer, capturer_destroy)

// Later snapshots copy no more than both these options and the capturer's own allow.
void capturer_restrict(Capturer *capturer, CaptureOptions options);

// Both leave the snapshot's time and weight for the caller to set.
Snapshot *capturer_take_os_thread(Capturer *capturer, const Memory *memory, StoppedThread *thread);
// Of a Haskell thread that is not running.
Snapshot *capturer_take_haskell_thread(Capturer *capturer, const Memory *memory, uint64_t tso,
                                       uint64_t capability);
