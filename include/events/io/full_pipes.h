// Records that a process is stuck on a child's full pipe, for the events that are about waiting.
#pragma once

#include "events/emitter.h"

#define FULL_PIPE_INTERVAL (250 * MILLISECOND)

// It looks only now and then, however often it is called.
void full_pipes_poll(TrackedProcess *tracked, const Emitter *emitter);
