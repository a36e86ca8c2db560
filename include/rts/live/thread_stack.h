// What the frames at the top of a waiting thread's stack tell of its wait.
#pragma once

#include "rts/closure_reader.h"
#include "rts/live/haskell_thread.h"

// For a thread that waits on an MVar as threadDelay does, masked and with an exception handler
// around just the wait, the code of that handler. For one that waits in STM or has just been woken
// from that, the code of its transaction. Else 0.
uint64_t thread_waiting_code(const ClosureReader *reader, const HaskellThread *thread);
// For a thread that waits for a descriptor, as in threadWaitRead, that descriptor. Else -1.
int thread_awaited_descriptor(const ClosureReader *reader, const HaskellThread *thread);
// Whether the thread is in a delay that ended before `now`, by the monotonic clock. The runtime
// without threads wakes it only when its scheduler next runs.
bool thread_is_overdue(const ClosureReader *reader, const HaskellThread *thread, uint64_t now);
