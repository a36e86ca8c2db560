// Reads each Haskell process's runtime figures as time goes by.
#pragma once

#include "events/emitter.h"

// Sends them if `interval` has passed since the last. With `from_start`, the process's whole life
// belongs to the recording.
void figures_poll(TrackedProcess *tracked, const Emitter *emitter, uint64_t interval,
                  bool from_start);
// Where the copy should start that figures_finish wants.
uint64_t figures_exit_address(const TrackedProcess *tracked);
// Takes the last figures from a SNAPSHOT_EXIT.
void figures_finish(TrackedProcess *tracked, const Emitter *emitter, const Snapshot *snapshot,
                    bool from_start);
// Sends the latest, if they have not been.
void figures_flush(TrackedProcess *tracked, const Emitter *emitter);
