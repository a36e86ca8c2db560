// Reads each Haskell process's runtime figures as time goes by.
#pragma once

#include "events/emitter.h"

// Sends them if `interval` has passed since the last.
void figures_poll(TrackedProcess *tracked, const Emitter *emitter, uint64_t interval);
// Takes what a child starts with from a SNAPSHOT_FORK.
void figures_inherit(TrackedProcess *tracked, const Snapshot *snapshot);
// Takes the last figures from a SNAPSHOT_EXIT.
void figures_finish(TrackedProcess *tracked, const Emitter *emitter, const Snapshot *snapshot);
// Sends the latest, if they have not been.
void figures_flush(TrackedProcess *tracked, const Emitter *emitter);
