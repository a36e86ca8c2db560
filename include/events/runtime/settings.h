// The runtime's settings and its counts of sparks, as metrics.
#pragma once

#include "events/emitter.h"

// Sends the topics "settings" and "sparks" now and then, so that each of the agent's files has
// them.
void runtime_metrics_poll(TrackedProcess *tracked, const Emitter *emitter);
// Sends the sparks as they were last seen, if they have not been sent, and the topic "exit" if the
// process has ended.
void runtime_metrics_flush(TrackedProcess *tracked, const Emitter *emitter);
