// What the frames at the top of a waiting thread's stack tell of its wait.
#pragma once

#include "rts/live/haskell_thread.h"
#include "rts/object_fields.h"

// The part of a thread's topmost stack chunk that is in use, as of when the thread last stopped.
typedef struct {
    uint64_t first; // the lowest address that the chunk has for frames
    uint64_t sp;
    uint64_t end;
} StackBounds;

StackBounds thread_stack_bounds(const ObjectReader *reader, const HaskellThread *thread);

// For a thread that waits on an MVar as threadDelay does, masked and with an exception handler
// around just the wait, the code of that handler. For one that waits in STM or has just been woken
// from that, the code of its transaction. Else 0.
uint64_t thread_waiting_code(const ObjectReader *reader, const HaskellThread *thread);
