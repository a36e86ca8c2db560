// Notices, with no probe, when a collection waits for a thread to stop. The other threads then use
// no CPU, or spin in the runtime, so samples alone would make the program seem productive.
#pragma once

#include "events/emitter.h"
#include "rts/live/pending_collection.h"

// A look at the process, which costs it nothing. It is nothing pending if the runtime is unknown.
PendingCollection stalls_look(TrackedProcess *tracked);
// Counts the time since the last call if a collection waits now, and sends the topic "stalls".
void stalls_poll(TrackedProcess *tracked, const Emitter *emitter);
