// Copies the stack of a Haskell thread that is not running, while its program runs on.
#pragma once

#include "capture/capturer.h"
#include "profile/lock_tag.h"
#include "rts/closure_reader.h"
#include "rts/live/threads.h"

// A thread that is not on a CPU, with its state and its stack from one moment.
typedef struct {
    Snapshot *snapshot;
    HaskellThread thread;
    double multiplier;     // how many threads it stands for
    uint64_t waiting_code; // see thread_waiting_code
    LockTag tag;
    LockTag held;    // the lock that it holds, whatever it waits for
    bool is_settled; // only whole listings have threads like it
    bool is_overdue; // its delay is over, so it only waits for its turn
    int descriptor;  // that it waits for, plus one; or 0
    Peer peer;
} ParkedThread;

// NULL if the thread has moved since it was listed.
Snapshot *thread_snapshot(Capturer *capturer, const Memory *memory, const HaskellThread *thread);

// Fills in the snapshot and the waiting code from `cached`, from which the thread has just been
// read. It does nothing if `live` shows that the thread has run since.
void parked_thread_copy(ParkedThread *parked, Capturer *capturer, const ClosureReader *cached,
                        const Memory *live);
// The same with the thread as it is now. It does nothing if that is running, or has finished.
void parked_thread_copy_anew(ParkedThread *parked, Capturer *capturer, const Runtime *runtime,
                             const Memory *live);
