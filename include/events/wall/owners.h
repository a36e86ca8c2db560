// The OS threads that have a process's capabilities, and what the kernel tells of them.
#pragma once

#include "capture/capturer.h"
#include "process/sleeper.h"
#include "rts/live/threads.h"

typedef struct Owners Owners;

Owners *owners_create(pid_t pid);
void owners_destroy(Owners *owners);

// For how long that OS thread has waited for a CPU, since it was last asked.
uint64_t owners_take_delay(Owners *owners, CapabilityOwner owner);
// The system call that the OS thread sleeps in. False if it does not.
bool owners_read_call(Owners *owners, CapabilityOwner owner, Sleeper *out);
// A thread in an unsafe foreign call counts as running, but gives no CPU samples while the call
// sleeps in the kernel. Its stack stands still then, and can be copied without stopping it. This
// has its C frames, and is NULL unless the running `thread` sleeps in such a call.
Snapshot *owners_capture_call(Owners *owners, Capturer *capturer, const Runtime *runtime,
                              const Memory *memory, const HaskellThread *thread);
