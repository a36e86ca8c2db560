// A thread in an unsafe foreign call counts as running, but gives no CPU samples while the call
// sleeps in the kernel. Its stack stands still then, and can be copied without stopping it.
#pragma once

#include "capture/capturer.h"
#include "rts/object_fields.h"
#include "rts/threads.h"

typedef struct UnsafeCalls UnsafeCalls;

UnsafeCalls *unsafe_calls_create(pid_t pid);
void unsafe_calls_destroy(UnsafeCalls *calls);

// With its C frames. NULL unless the running `thread` sleeps in such a call.
Snapshot *unsafe_calls_capture(UnsafeCalls *calls, Capturer *capturer, const ObjectReader *reader,
                               const HaskellThread *thread);
